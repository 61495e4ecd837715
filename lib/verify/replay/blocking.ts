import { BOOL } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { OpaqueConstruct } from "../encode/context";
import type { Justification } from "../encode/justification";
import type { Concretizer } from "./concretizer";

/** An opaque construct that the model relies on, if there is one. */
export function opaqueConstructIn(justification: Justification): OpaqueConstruct | null {
  const { context } = justification;
  for (const term of justification.terms) {
    const opaque = context.opaqueTerms.get(term);
    // An `unlikely` atom that is false says that nothing unmodelled happened.
    const isIdle = context.freeAtoms.has(term) && !justification.holds(term);
    if (opaque && !isIdle && !(opaque.unless && justification.holds(opaque.unless))) return opaque;
  }
  return null;
}

/** A clause that blocks the part of a model that most likely made its replay fail. */
export function blockingClause(whole: Justification, values: Concretizer, formula: Term): Term {
  const { context, model } = whole;
  const { terms } = context;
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
      !context.freeAtoms.has(atom) &&
      context.find(
        atom,
        (part) =>
          context.opaqueTerms.has(part) ||
          (part !== atom && part.sort === BOOL ? false : context.meaningOf(part)?.kind === "computed"),
      ),
  );
  return terms.not(terms.and(...(guessed.length > 0 ? guessed : atoms).map(literal)));
}
