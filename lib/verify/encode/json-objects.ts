/**
 * The keys of JSON objects that code builds. A claim can only be followed from a table into a token if these are
 * exact. Elsewhere they stay uninterpreted, which is cheaper, unless they work on an object made from rows, as a map of
 * permissions is.
 */
import { getOrCreate } from "../../core/collections";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";
import { tokenIssuerOf } from "./token-issuer";
import { TYPE } from "./types";
import type { Value } from "./value";

export interface BuiltJson {
  readonly isObject: Term;
  /** The result of `->`. Its nullness and taint don't include the object's own. */
  readonly member: (key: string) => Value;
  /** The same for any key, where the keys come from rows. */
  readonly lookUp?: (key: Value) => Value;
}

/** Whether an operation on these arguments is exact. */
export function followsJson(context: EncodingContext, args: readonly Value[] = []): boolean {
  return tokenIssuerOf(context.schema) !== null || args.some(({ term }) => isBuilt(context, term));
}

export function builtJson(context: EncodingContext): Map<Term, BuiltJson> {
  return context.cached("built JSON", () => new Map());
}

/** Whether a term was built by code, on some path. */
export function isBuilt(context: EncodingContext, term: Term): boolean {
  if (term.kind !== "ite" || builtJson(context).size === 0) return builtJson(context).has(term);
  const known = context.cached("is built", () => new Map<Term, boolean>());
  return getOrCreate(known, term, () => term.args.slice(1).some((branch) => isBuilt(context, branch)));
}

export function isJsonObject(context: EncodingContext, term: Term): Term {
  const { terms } = context;
  const [condition, whenTrue, whenFalse] = term.args;
  if (term.kind === "constant") return term.text.startsWith("{") ? TRUE : FALSE;
  if (term.kind === "ite" && condition && whenTrue && whenFalse)
    return context.cached(`is object ${term.id}`, () =>
      terms.ite(condition, isJsonObject(context, whenTrue), isJsonObject(context, whenFalse)),
    );
  const built = builtJson(context).get(term);
  if (built) return built.isObject;
  const atom = terms.apply("json is object", [term], BOOL);
  context.prefer(atom, "replayable", () => atom);
  return atom;
}

/** Records what a JSON value is made of, and returns it. */
export function building(context: EncodingContext, json: Value, { member, ...rest }: BuiltJson): Value {
  const members = new Map<string, Value>();
  getOrCreate(builtJson(context), json.term, () => ({
    ...rest,
    member: (key: string) => getOrCreate(members, key, () => member(key)),
  }));
  return json;
}

/** A JSON array with exactly these elements. */
export function withElements(context: EncodingContext, json: Value, elements: NonNullable<Value["elements"]>): Value {
  const none = { type: TYPE.jsonb, term: json.term, isNull: TRUE, taint: FALSE };
  return { ...building(context, json, { isObject: FALSE, member: () => none }), elements };
}
