/** JSON objects that are built from values, and records that are filled from objects. */

import { must } from "../../core/unreachable";
import { isPlainEnum } from "../../program/ir/row-json";
import type { Call } from "../../program/ir/types";
import { baseOid } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import { FALSE } from "../../smt/factory";
import { convertByText } from "./casts";
import { jsonGet, jsonText } from "./json";
import { familyOf, TYPE } from "./types";
import { constant, fieldOf, knownText, lazyTuple, record, retyped, same, type Value } from "./value";
import type { World } from "./world";

const PRINTED_PLAINLY: readonly Oid[] = [TYPE.text, TYPE.varchar, TYPE.uuid, TYPE.int2, TYPE.int4, TYPE.int8];

type Fields = NonNullable<Call["columns"]>;

function fieldsIn({ catalog }: World, type: Oid): Fields | undefined {
  const shape = catalog.types.get(baseOid(catalog, type))?.shape;
  return shape?.kind === "composite" ? shape.fields : undefined;
}

function fieldFrom(world: World, object: Value, { name, type }: Fields[number]): Value {
  const json = jsonGet(world, object, constant(world, TYPE.text, name));
  return familyOf(world.catalog, type) === "json"
    ? retyped(world, json, type)
    : convertByText(world, jsonText(world, json), type);
}

/** Makes a record of an object, as a guide to an attack. Null if neither the type nor the query names the fields. */
export function recordFrom(world: World, type: Oid, named: Fields | undefined): ((object: Value) => Value) | null {
  const fields = named ?? fieldsIn(world, type);
  if (!fields) return null;
  return (object) =>
    record(
      world,
      type,
      lazyTuple(fields.length, (index) => fieldFrom(world, object, must(fields[index]))),
    );
}

/** The unknown result of `jsonb_populate_record`, whose fields an attack should take from the object. */
export function populated(world: World, result: Value, object: Value): Value {
  const fields = fieldsIn(world, result.type);
  if (!fields) return result;
  const fieldAt = (index: number): Value => {
    const field = must(fields[index]);
    const value = fieldOf(world, { ...result, isNull: FALSE }, index, field.type);
    for (const term of [value.term, value.isNull])
      world.hope(term, "replayable", () => same(world, value, fieldFrom(world, object, field)), "populated");
    return value;
  };
  return { ...result, fields: lazyTuple(fields.length, fieldAt) };
}

/** What `->>` gives of the object that `jsonb_build_object` makes of these keys and values, where that is plain. */
export function entriesOf(world: World, args: readonly Value[]): Map<string, Value> {
  const { catalog } = world;
  const entries = new Map<string, Value>();
  for (let place = 0; place + 1 < args.length; place += 2) {
    const [key, value] = [must(args[place]), must(args[place + 1])];
    const name = familyOf(catalog, key.type) === "text" ? knownText(key) : null;
    // The last of two keys that are alike wins.
    if (name === null) entries.clear();
    else if (PRINTED_PLAINLY.includes(value.type) || isPlainEnum(catalog, value.type))
      entries.set(name, convertByText(world, value, TYPE.text));
    else entries.delete(name);
  }
  return entries;
}

/** What is left of a row in `to_jsonb(row)`, and after `- 'key'`, which is how a trigger says which columns may change. */
export function membersOf(world: World, name: string, [first, second]: readonly Value[]): Value["members"] {
  if (name === "to_jsonb" && first?.fields) {
    const { fields: values, type } = first;
    const fields = fieldsIn(world, type);
    return fields?.length === values.width
      ? new Map(fields.map((field, index) => [field.name, () => values.get(index)]))
      : undefined;
  }
  if (name !== "jsonb_delete" || !first?.members || !second) return undefined;
  const removed = (second.items ?? [second]).map((key) =>
    key.isNull === FALSE && familyOf(world.catalog, key.type) === "text" ? knownText(key) : null,
  );
  return removed.includes(null) ? undefined : new Map([...first.members].filter(([key]) => !removed.includes(key)));
}
