/** The parts of what a caller sends, such as one key of a JSON argument. Each may be tainted on its own. */

import { getOrCreate } from "../../core/collections";
import { must } from "../../core/unreachable";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";

/** The keys, fields and elements that lead from a value to a part of it. */
export type PartPath = readonly string[];

export interface TaintedPart {
  readonly path: PartPath;
  readonly taint: Term;
}

/** The step of a path to any element of an array. No JSON key is spelled this way. */
export const ANY_ELEMENT = "\u0000element";

function wholes(context: EncodingContext): Map<Term, { readonly whole: Term; readonly step: string }> {
  return context.cached("wholes", () => new Map());
}

/** `isPassedOn` guards the taint that a value has from a part inside it, as code may take other parts in unseen ways. */
type HeldPart = TaintedPart & { readonly isPassedOn: Term };

function heldParts(context: EncodingContext): Map<Term, readonly HeldPart[]> {
  return context.cached("held parts", () => new Map());
}

/** Records which parts of an input are tainted, and gives the taint of the whole. */
export function taintOfParts(context: EncodingContext, input: Term, parts: readonly TaintedPart[]): Term {
  const { terms } = context;
  const what = "an argument of which one part is stored in the row, and which is also stored whole";
  const hold = (part: TaintedPart): HeldPart => ({
    ...part,
    isPassedOn: part.path.length > 0 ? context.undecidable({ what, location: null, routine: null }) : TRUE,
  });
  if (parts.length === 0) return FALSE;
  const held = getOrCreate(heldParts(context), input, () => parts.map(hold));
  return terms.or(...held.map(({ taint, isPassedOn }) => terms.and(taint, isPassedOn)));
}

/** Records that `part` is one step inside a value, and gives its taint: the whole's, less that of its other parts. */
export function takePart(
  context: EncodingContext,
  whole: { readonly term: Term; readonly taint: Term },
  step: string,
  part: Term,
): Term {
  wholes(context).set(part, { whole: whole.term, step });
  if (whole.taint === FALSE || heldParts(context).size === 0) return whole.taint;
  const held = armsOf(whole.term).flatMap((arm) => heldParts(context).get(arm) ?? []);
  if (held.length === 0) return whole.taint;
  const settled = new Map<Term, Term>();
  const inside = held.flatMap(({ path: [first = step, ...path], taint, isPassedOn }) => {
    if (first !== step) settled.set(taint, FALSE);
    else if (path.length === 0) settled.set(isPassedOn, TRUE);
    return first === step ? { path, taint, isPassedOn } : [];
  });
  heldParts(context).set(part, inside);
  return substituted(context, whole.taint, settled);
}

/** A term and, recursively, the branches of its if-then-else. */
export function armsOf(term: Term): Term[] {
  const arms = new Set([term]);
  for (const one of arms) if (one.kind === "ite") for (const arm of one.args.slice(1)) arms.add(arm);
  return [...arms];
}

function substituted(context: EncodingContext, taint: Term, settled: Map<Term, Term>): Term {
  const { terms } = context;
  return getOrCreate(settled, taint, () => {
    const of = (arg: Term | undefined): Term => substituted(context, must(arg), settled);
    const [condition, whenTrue, whenFalse] = taint.args;
    if (taint.kind === "ite") return terms.ite(must(condition), of(whenTrue), of(whenFalse));
    return taint.kind === "and" || taint.kind === "or" ? terms[taint.kind](...taint.args.map(of)) : taint;
  });
}

/** Null if the term is not known to be the value or a part of it, or of a choice such as `coalesce(value, '{}')`. */
export function pathWithin(context: EncodingContext, value: Term, term: Term): PartPath | null {
  const paths = new Map<Term, PartPath>([[term, []]]);
  for (const [inner, path] of paths) {
    if (inner === value) return path;
    const outer = wholes(context).get(inner);
    if (outer) for (const whole of armsOf(outer.whole)) getOrCreate(paths, whole, () => [outer.step, ...path]);
  }
  return null;
}
