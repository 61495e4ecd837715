/**
 * The values that enter a step from outside the tables: what its user sends, their token, and what it makes up. Each
 * part of one, such as a key of a JSON argument, may be tainted on its own.
 */

import { getOrCreate } from "../../core/collections";
import { must } from "../../core/unreachable";
import type { Call } from "../../program/ir/types";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";
import { tainted, type Value } from "./value";

/** The position of an argument or a column that is sent, a part of the request, or a call that makes up a value. */
export type InputOrigin = number | "token" | "headers" | Call;

/** An input, and the keys, fields and elements that lead from it to a part. */
export interface InputPart {
  readonly origin: InputOrigin;
  readonly path: readonly string[];
}

/** The step of a path to any element of an array. No JSON key is spelled this way. */
export const ANY_ELEMENT = "\u0000element";

function parts(context: EncodingContext): Map<Term, InputPart> {
  return context.cached("input parts", () => new Map());
}

/** Gives an input its taint, if the query follows the inputs of this user. */
export function asInput(context: EncodingContext, origin: InputOrigin, value: Value, ...path: string[]): Value {
  const taint = (context.attacker && context.taintSource?.inputTaint?.({ origin, path }, value.type)) ?? FALSE;
  if (taint === FALSE) return value;
  for (const { term } of [value, value.counterpart ?? value]) parts(context).set(term, { origin, path });
  return tainted(context, value, taint);
}

/** The part of an input that a term is, or that it is unless it is a constant, as in `coalesce(input, '{}')`. */
export function partAt(context: EncodingContext, term: Term): InputPart | undefined {
  if (!context.taintSource?.inputTaint) return undefined;
  const [only, ...others] = armsOf(term).filter(({ kind }) => kind !== "ite" && kind !== "constant");
  return only && others.length === 0 ? parts(context).get(only) : undefined;
}

/** Records that a value has the parts of another under the same keys, as a cast of JSON to text and back does. */
export function withPartsOf(context: EncodingContext, source: Value, value: Value): Value {
  const part = partAt(context, source.term);
  if (part && value.term.kind === "apply") parts(context).set(value.term, part);
  return value;
}

/** Records that `inner` is one step inside a value, and gives its taint: the whole's, less that of its other parts. */
export function takePart(context: EncodingContext, whole: Value, step: string, inner: Term): Term {
  const outer = whole.taint === FALSE ? undefined : partAt(context, whole.term);
  if (!outer) return whole.taint;
  const part = { ...outer, path: [...outer.path, step] };
  parts(context).set(inner, part);
  const taintAt = (one: InputPart): Term => must(context.taintSource?.inputTaint)(one, whole.type);
  return substituted(context, whole.taint, new Map([[taintAt(outer), taintAt(part)]]));
}

/** A term and, recursively, the branches of its if-then-else. */
export function armsOf(term: Term): Term[] {
  const arms = new Set([term]);
  for (const one of arms) if (one.kind === "ite") for (const arm of one.args.slice(1)) arms.add(arm);
  return [...arms];
}

/** A taint with some of its atoms replaced. It adds to `settled` as it goes. */
export function substituted(context: EncodingContext, taint: Term, settled: Map<Term, Term>): Term {
  const { terms } = context;
  return getOrCreate(settled, taint, () => {
    const of = (arg: Term | undefined): Term => substituted(context, must(arg), settled);
    const [condition, whenTrue, whenFalse] = taint.args;
    if (taint.kind === "ite") return terms.ite(must(condition), of(whenTrue), of(whenFalse));
    return taint.kind === "and" || taint.kind === "or" ? terms[taint.kind](...taint.args.map(of)) : taint;
  });
}
