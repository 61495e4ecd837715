/** Where the value of a term comes from: the caller's identity, stored data or the caller's input. */

import { getOrCreate } from "../../core/collections";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";

export type ValueOrigin = "session" | "stored" | "input";

const BITS: Readonly<Record<ValueOrigin, number>> = { session: 1, stored: 2, input: 4 };

export function hasOrigin(context: EncodingContext, term: Term, origin: ValueOrigin): boolean {
  return (originsOf(context, term) & BITS[origin]) !== 0;
}

/** Holds when a choice between values falls on one that is computed from the caller's input. */
export function comesFromInput(context: EncodingContext, term: Term): Term {
  const { terms } = context;
  if (!hasOrigin(context, term, "input")) return FALSE;
  const [condition, whenTrue, whenFalse] = term.args;
  return context.cached(`is input ${term.id}`, () => {
    if (term.kind === "ite" && condition && whenTrue && whenFalse)
      return terms.ite(condition, comesFromInput(context, whenTrue), comesFromInput(context, whenFalse));
    return isCallerChosen(context, term) ? TRUE : terms.or(...term.args.map((arg) => comesFromInput(context, arg)));
  });
}

/** Whether a value is computed from a stored column, in any row. */
export function comesFromColumn(context: EncodingContext, start: Term, table: Relation, column: number): boolean {
  const seen = new Set([start]);
  for (const term of seen) {
    const meaning = context.meaningOf(term);
    if (meaning?.kind !== "column") for (const part of partsOf(term)) seen.add(part);
    else if (meaning.relation === table && meaning.index === column) return true;
  }
  return false;
}

function partsOf({ kind, args }: Term): readonly Term[] {
  return kind === "ite" ? args.slice(1) : args;
}

function isCallerChosen({ callerChosen }: EncodingContext, term: Term): boolean {
  return callerChosen.has(term) || (term.kind === "apply" && callerChosen.has(term.symbol));
}

export function hasOnlyOrigin(context: EncodingContext, term: Term, origin: ValueOrigin): boolean {
  return originsOf(context, term) === BITS[origin];
}

/** It follows what a value is computed from, and neither the conditions that choose it nor how its row was found. */
function originsOf(context: EncodingContext, term: Term): number {
  const known = context.cached("origins", () => new Map<Term, number>());
  return getOrCreate(known, term, () => {
    if (isCallerChosen(context, term)) return BITS.input;
    const kind = context.meaningOf(term)?.kind;
    if (kind === "column" || kind === "element") return BITS.stored;
    if (kind === "session") return BITS.session;
    return partsOf(term).reduce((bits, part) => bits | originsOf(context, part), 0);
  });
}
