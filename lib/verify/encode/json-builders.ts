/** The functions that build JSON, for the queries that follow its keys (see `json-objects.ts`). */

import { must } from "../../core/unreachable";
import { isPlainEnum } from "../../program/ir/row-json";
import { baseOid } from "../../schema/catalog/lookup";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { convertByText } from "./casts";
import type { EncodingContext } from "./context";
import { jsonConstant, jsonMember, jsonString, jsonText } from "./json";
import { building, isJsonObject, withElements } from "./json-objects";
import { pick } from "./pick";
import { familyOf, isCitext, isInteger, TYPE } from "./types";
import { uninterpreted } from "./uninterpreted";
import type { SymbolicSet } from "./value";
import { choose, constant, knownText, nullOf, nullWhen, plainValue, retyped, same, type Value } from "./value";

/** Adds to the uninterpreted result of a built-in function what it is made of. Null for any other function. */
export function withStructure(
  context: EncodingContext,
  name: string,
  args: readonly Value[],
  result: Value,
): Value | null {
  const { terms } = context;
  const [first, second, third, fourth] = args;
  switch (name) {
    case "to_json":
    case "to_jsonb":
      return first && !first.fields
        ? nullWhen(context, first.isNull, retyped(context, asJson(context, first), result.type))
        : null;
    case "json_build_object":
    case "jsonb_build_object": {
      const keys = args.filter((_, at) => at % 2 === 0).map((key) => keyOf(context, key));
      if (keys.includes(null) || args.length % 2 === 1) return null;
      const member = (key: string): Value =>
        keys.includes(key) ? asJson(context, must(args[keys.lastIndexOf(key) * 2 + 1])) : nullOf(context, TYPE.jsonb);
      return building(context, { ...result, isNull: FALSE }, { isObject: TRUE, member });
    }
    case "json_build_array":
    case "jsonb_build_array":
      return withElements(context, { ...result, isNull: FALSE }, (test) =>
        terms.or(...args.map((arg) => test(asJson(context, arg)))),
      );
    case "jsonb_concat": {
      const [left, right] = [must(first).term, must(second).term];
      const isObject = terms.and(isJsonObject(context, left), isJsonObject(context, right));
      const member = (key: string): Value => {
        const later = jsonMember(context, right, key);
        return nullWhen(
          context,
          terms.not(isObject),
          choose(context, later.isNull, jsonMember(context, left, key), later),
        );
      };
      return building(context, result, { isObject, member });
    }
    case "jsonb_delete": {
      const { term } = must(first);
      const removed = (must(second).items ?? [must(second)]).map((key) => keyOf(context, key));
      if (removed.includes(null)) return null;
      const member = (key: string): Value =>
        removed.includes(key) ? nullOf(context, TYPE.jsonb) : jsonMember(context, term, key);
      return building(
        context,
        { ...result, isNull: must(first).isNull },
        { isObject: isJsonObject(context, term), member },
      );
    }
    case "jsonb_set": {
      const path = second?.isNull === FALSE ? (second.items ?? []).map((key) => keyOf(context, key)) : [];
      const keys = path.filter((key): key is string => key !== null && !/^\s*[-+]?\d+$/.test(key));
      if (!first || !third || fourth?.term !== TRUE || keys.length === 0 || keys.length < path.length) return null;
      const isNull = terms.or(first.isNull, third.isNull, fourth.isNull);
      return withKey(context, { ...result, isNull }, first, keys, { ...third, isNull: FALSE });
    }
    default:
      return null;
  }
}

/** Adds to the result of `jsonb_agg` or `jsonb_object_agg` what it is made of. */
export function aggregatedJson(
  context: EncodingContext,
  name: string,
  inputs: SymbolicSet<Value[]>,
  result: Value,
): Value {
  if (/^jsonb?_agg$/.test(name))
    return withElements(context, result, (test, via) => inputs(([input]) => test(asJson(context, must(input))), via));
  if (!/^jsonb?_object_agg$/.test(name)) return result;
  // Of several rows with one key, any may come last.
  const lookUp = (key: Value): Value => {
    const isKey = (own: Value): Term => same(context, jsonText(context, asJson(context, own)), key);
    const values: SymbolicSet<Value> = (test, via) =>
      inputs(([own, value]) => context.terms.and(isKey(must(own)), test(asJson(context, must(value)))), via);
    const picked = pick(context, values, (when, a, b) => choose(context, when, a, b));
    return picked ? nullWhen(context, context.terms.not(picked.found), picked.member) : nullOf(context, TYPE.jsonb);
  };
  return building(context, result, {
    isObject: TRUE,
    lookUp,
    member: (key) => lookUp(constant(context, TYPE.text, key)),
  });
}

function keyOf({ catalog }: EncodingContext, key: Value): string | null {
  return key.isNull === FALSE && familyOf(catalog, key.type) === "text" ? knownText(key) : null;
}

/** `jsonb_set` adds only the last key of its path, and changes nothing if an earlier one is missing. */
function withKey(
  context: EncodingContext,
  result: Value,
  base: Value,
  [head, ...rest]: readonly string[],
  value: Value,
): Value {
  const { terms } = context;
  const isObject = isJsonObject(context, base.term);
  const member = (key: string): Value => {
    if (key === head && rest.length === 0) return nullWhen(context, terms.not(isObject), value);
    const old = jsonMember(context, base.term, key);
    if (key !== head || old.isNull === TRUE) return old;
    const term = terms.apply(`json with ${JSON.stringify(rest)}`, [old.term, value.term], old.term.sort);
    return withKey(context, plainValue(TYPE.jsonb, term, old.isNull), old, rest, value);
  };
  return building(context, result, { isObject, member });
}

/** A value as a member of an object or an array, where NULL becomes JSON's null. */
export function asJson(context: EncodingContext, value: Value): Value {
  const json = (text: string): Value => jsonConstant(context, TYPE.jsonb, text);
  if (value.isNull === TRUE) return json("null");
  return choose(
    context,
    value.isNull,
    json("null"),
    knownAsJson(context, { ...value, isNull: FALSE, truth: undefined }),
  );
}

function knownAsJson(context: EncodingContext, value: Value): Value {
  const { catalog } = context;
  const family = familyOf(catalog, value.type);
  if (family === "json") return retyped(context, value, TYPE.jsonb);
  if (family === "bool") {
    const [yes, no] = [jsonConstant(context, TYPE.jsonb, "true"), jsonConstant(context, TYPE.jsonb, "false")];
    return { ...choose(context, value.term, yes, no), taint: value.taint };
  }
  const isPlainText =
    family === "text" && baseOid(catalog, value.type) !== TYPE.bpchar && !isCitext(catalog, value.type);
  if (isPlainText) return jsonString(context, retyped(context, value, TYPE.text));
  if (family === "uuid" || isPlainEnum(catalog, value.type))
    return jsonString(context, convertByText(context, value, TYPE.text));
  const render = ([sql]: readonly string[]): string => `to_jsonb(${sql})`;
  const operation = {
    name: `as JSON ${value.type}`,
    render,
    type: TYPE.jsonb,
    nulls: "total",
    immutable: family !== "time",
  } as const;
  const json = uninterpreted(context, operation, [value]);
  if (isInteger(catalog, value.type)) return { ...json, counterpart: convertByText(context, value, TYPE.text) };
  // Only an array that code made is known to have one dimension.
  const { elements } = value;
  return family === "array" && elements
    ? withElements(context, json, (test, via) => elements((element) => test(asJson(context, element)), via))
    : json;
}
