import { must } from "../../core/unreachable";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import { same, type Value } from "../encode/value";

const UNTRACED = {
  what: "a value from a trigger that may or may not rest on the caller's input",
  location: null,
  routine: null,
};

/** Whether other input would have given another value, on the same data. Over-approximates. */
export function isDecidedByCaller(context: EncodingContext, value: Value): Term {
  const { terms } = context;
  const rewritten = new Map<Term, Term>();
  const withOtherInput = (term: Term): Term => {
    const known = rewritten.get(term) ?? (context.dependsOnCaller(term) ? rebuilt(term) : term);
    rewritten.set(term, known);
    return known;
  };
  const rebuilt = (term: Term): Term => {
    // What a function or a subquery gives for other input may be anything.
    if (term.kind === "apply") return terms.fresh("with other input", term.sort);
    const args = term.args.map(withOtherInput);
    const arg = (index: number): Term => must(args[index]);
    if (term.kind === "and" || term.kind === "or") return terms[term.kind](...args);
    if (term.kind === "eq" || term.kind === "lt") return terms[term.kind](arg(0), arg(1));
    return term.kind === "ite" ? terms.ite(arg(0), arg(1), arg(2)) : terms.not(arg(0));
  };
  const other = { ...value, term: withOtherInput(value.term), isNull: withOtherInput(value.isNull) };
  return terms.or(
    context.withoutWitness(terms.not(same(context, value, other))),
    context.isUntraced(value.term) || context.isUntraced(value.isNull) ? context.undecidable(UNTRACED) : FALSE,
  );
}

/** Holds where a value is the caller's id, a claim or a setting, or is computed from one. */
export function comesFromSession(context: EncodingContext, value: Value): Term {
  const { terms } = context;
  const seen = new Map<Term, Term>();
  const comes = (term: Term): Term => {
    const known = seen.get(term) ?? (context.meaningOf(term)?.kind === "session" ? TRUE : fromParts(term));
    seen.set(term, known);
    return known;
  };
  const fromParts = (term: Term): Term => {
    if (term.kind !== "ite") return terms.or(...term.args.map(comes));
    // That the session picks a branch is not enough: it decides whether any trigger runs at all.
    const [condition, whenTrue, whenFalse] = term.args;
    return terms.ite(must(condition), comes(must(whenTrue)), comes(must(whenFalse)));
  };
  return comes(value.term);
}
