import { BOOL } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { Justification } from "../encode/justification";
import type { Doubt } from "../encode/world";
import type { Values } from "./values";

/** Something unmodelled that the model relies on. */
export function doubtIn(justification: Justification): Doubt | null {
  const { world } = justification;
  for (const term of justification.terms) {
    const doubt = world.doubts.get(term);
    // An `unlikely` atom that is false says that nothing unmodelled happened.
    const isIdle = world.unlikelyAtoms.has(term) && !justification.holds(term);
    if (doubt && !isIdle && !(doubt.unless && justification.holds(doubt.unless))) return doubt;
  }
  return null;
}

/** Rules out the part of a failed attack that is most likely to blame. */
export function otherThan(whole: Justification, values: Values, formula: Term): Term {
  const { world, model } = whole;
  const { terms } = world;
  const literal = (term: Term): Term => {
    if (term.sort !== BOOL)
      return terms.and(...[term, ...term.args].map((part) => terms.eq(part, model.representative(part))));
    return whole.holds(term) ? term : terms.not(term);
  };
  const unmet = [...values.unmet].map(literal).filter((term) => term.kind !== "true");
  if (unmet.length > 0) return terms.not(terms.and(...unmet));
  const atoms = [...whole.of(formula).terms].filter(
    (term) => term.sort === BOOL && (term.kind === "eq" || term.kind === "lt" || term.kind === "apply"),
  );
  const guessed = atoms.filter(
    (atom) =>
      !world.unlikelyAtoms.has(atom) &&
      world.find(
        atom,
        (part) =>
          world.doubts.has(part) ||
          (part !== atom && part.sort === BOOL ? false : world.meaningOf(part)?.kind === "computed"),
      ),
  );
  return terms.not(terms.and(...(guessed.length > 0 ? guessed : atoms).map(literal)));
}
