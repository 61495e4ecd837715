/** JSON objects that are built from values, and records that are filled from objects. */

import { must } from "../../core/unreachable";
import { isPlainEnum } from "../../program/ir/row-json";
import type { Call } from "../../program/ir/types";
import { baseOid } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import { FALSE } from "../../smt/factory";
import { convertByText } from "./casts";
import type { EncodingContext } from "./context";
import { takePart } from "./input-parts";
import { jsonGet, jsonText } from "./json";
import { familyOf, TYPE } from "./types";
import {
  choose,
  constant,
  fieldOf,
  knownText,
  lazyTuple,
  nullWhen,
  recordValue,
  retyped,
  same,
  tainted,
  taintOf,
  truthOf,
  type Value,
} from "./value";

const PRINTED_PLAINLY: readonly Oid[] = [TYPE.text, TYPE.varchar, TYPE.uuid, TYPE.int2, TYPE.int4, TYPE.int8];

type Fields = NonNullable<Call["columns"]>;

function fieldsIn({ catalog }: EncodingContext, type: Oid): Fields | undefined {
  const shape = catalog.types.get(baseOid(catalog, type))?.shape;
  return shape?.kind === "composite" ? shape.fields : undefined;
}

function fieldFrom(context: EncodingContext, object: Value, { name, type }: Fields[number]): Value {
  const json = jsonGet(context, object, constant(context, TYPE.text, name));
  return familyOf(context.catalog, type) === "json"
    ? retyped(context, json, type)
    : convertByText(context, jsonText(context, json), type);
}

/** Makes a record of an object, as a guide to an attack. Null if neither the type nor the query names the fields. */
export function recordFrom(
  context: EncodingContext,
  type: Oid,
  named: Fields | undefined,
): ((object: Value) => Value) | null {
  const fields = named ?? fieldsIn(context, type);
  if (!fields) return null;
  return (object) =>
    recordValue(
      context,
      type,
      lazyTuple(fields.length, (index) => fieldFrom(context, object, must(fields[index]))),
    );
}

/** The unknown result of `jsonb_populate_record` or `jsonb_to_record`, whose fields an attack should take from the object. */
export function populated(context: EncodingContext, call: Call, result: Value, args: readonly Value[]): Value {
  const fields = call.columns ?? fieldsIn(context, result.type);
  const object = must(args.at(-1));
  if (!fields) return result;
  const base = taintOf(context, ...args.slice(0, -1));
  const fieldAt = (index: number): Value => {
    const field = must(fields[index]);
    const value = fieldOf(context, { ...result, isNull: FALSE, taint: base }, index, field.type);
    for (const term of [value.term, value.isNull])
      context.prefer(term, "replayable", () => same(context, value, fieldFrom(context, object, field)), "populated");
    return tainted(context, value, takePart(context, object, field.name, value.term));
  };
  return { ...result, taint: FALSE, fields: lazyTuple(fields.length, fieldAt) };
}

/** What `->>` gives for a value that was put into JSON. Undefined unless the value has a simple text form. */
export function textAsJson(context: EncodingContext, value: Value): Value | undefined {
  if (value.type === TYPE.bool) {
    const [yes, no] = [constant(context, TYPE.text, "true"), constant(context, TYPE.text, "false")];
    const spelled = choose(context, truthOf(context, value).isTrue, yes, no);
    return tainted(context, nullWhen(context, value.isNull, spelled), value.taint);
  }
  const isPlain = PRINTED_PLAINLY.includes(value.type) || isPlainEnum(context.catalog, value.type);
  return isPlain ? convertByText(context, value, TYPE.text) : undefined;
}

/** The result of `->>` for each constant key of a `jsonb_build_object` call whose value has a simple text form. */
export function entriesOf(context: EncodingContext, args: readonly Value[]): Map<string, Value> {
  const { catalog } = context;
  const entries = new Map<string, Value>();
  for (let point = 0; point + 1 < args.length; point += 2) {
    const [key, value] = [must(args[point]), must(args[point + 1])];
    const name = familyOf(catalog, key.type) === "text" ? knownText(key) : null;
    const text = textAsJson(context, value);
    // The last of two keys that are alike wins.
    if (name === null) entries.clear();
    else if (text) entries.set(name, text);
    else entries.delete(name);
  }
  return entries;
}

/** The columns that remain in `to_jsonb(row) - 'key'`. Triggers use that form to say which columns may change. */
export function membersOf(context: EncodingContext, name: string, [first, second]: readonly Value[]): Value["members"] {
  if (name === "to_jsonb" && first?.fields) {
    const { fields: values, type } = first;
    const fields = fieldsIn(context, type);
    return fields?.length === values.width
      ? new Map(fields.map((field, index) => [field.name, () => values.get(index)]))
      : undefined;
  }
  if (name !== "jsonb_delete" || !first?.members || first.members.has("") || !second) return undefined;
  const removed = (second.items ?? [second]).map((key) =>
    key.isNull === FALSE && familyOf(context.catalog, key.type) === "text" ? knownText(key) : null,
  );
  return removed.includes(null) ? undefined : new Map([...first.members].filter(([key]) => !removed.includes(key)));
}
