/** Where the value of a term comes from: the caller's identity, stored data or the caller's input. */

import { getOrCreate } from "../../core/collections";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";

export type ValueOrigin = "session" | "stored" | "input";

const BITS: Readonly<Record<ValueOrigin, number>> = { session: 1, stored: 2, input: 4 };

export function hasOrigin(context: EncodingContext, term: Term, origin: ValueOrigin): boolean {
  return (originsOf(context, term) & BITS[origin]) !== 0;
}

export function hasOnlyOrigin(context: EncodingContext, term: Term, origin: ValueOrigin): boolean {
  return originsOf(context, term) === BITS[origin];
}

/** It follows what a value is computed from, and neither the conditions that choose it nor how its row was found. */
function originsOf(context: EncodingContext, term: Term): number {
  const known = context.cached("origins", () => new Map<Term, number>());
  return getOrCreate(known, term, () => {
    if (context.callerChosen.has(term) || (term.kind === "apply" && context.callerChosen.has(term.symbol)))
      return BITS.input;
    const kind = context.meaningOf(term)?.kind;
    if (kind === "column" || kind === "element") return BITS.stored;
    if (kind === "session") return BITS.session;
    const parts = term.kind === "ite" ? term.args.slice(1) : term.args;
    return parts.reduce((bits, part) => bits | originsOf(context, part), 0);
  });
}
