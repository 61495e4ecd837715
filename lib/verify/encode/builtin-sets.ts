/** Postgres's functions that return sets. */

import type { Call } from "../../program/ir/types";
import type { Routine } from "../../schema/catalog/types";
import { BOOL } from "../../smt/factory";
import { arrayElements } from "./arrays";
import { compare } from "./compare";
import { jsonGet, jsonText } from "./json";
import { recordFrom } from "./json-records";
import type { Scope } from "./scope";
import { familyOf, TYPE } from "./types";
import { anyValue, elementsOf, record, type Some, tainted, taintOf, truthOf, tupleOf, type Value } from "./value";
import type { World } from "./world";

/** One that we don't know exactly returns any rows. Those that it surely does return are named too, for attacks. */
export function builtinSet(call: Call, routine: Routine, args: readonly Value[], { world }: Scope): Some<Value> {
  const { terms } = world;
  const isOurs = routine.schema === "pg_catalog";
  const exact = isOurs ? exactRows(world, routine.name, args) : null;
  if (exact) return exact;
  const examples = isOurs ? exampleRows(world, call, routine.name, args) : null;
  const doubt = { what: `the function ${routine.name}`, location: null, routine: null };
  const any: Some<Value> = (test) =>
    terms.and(
      world.unlikely(routine.name, doubt),
      test(tainted(world, anyValue(world, routine.name, call.type, doubt), taintOf(world, ...args))),
    );
  // The free atom keeps a proof from resting on an example.
  return examples
    ? (test, via) => terms.or(terms.and(terms.fresh("example", BOOL), examples(test, via)), any(test, via))
    : any;
}

function exactRows(world: World, name: string, [first]: readonly Value[]): Some<Value> | null {
  if (first && name === "unnest" && familyOf(world.catalog, first.type) === "array") return arrayElements(world, first);
  if (!first || !/^jsonb?_array_elements(_text)?$/.test(name)) return null;
  return jsonElements(world, first, (element) => (name.endsWith("_text") ? jsonText(world, element) : element));
}

function jsonElements(world: World, array: Value, shown: (element: Value) => Value): Some<Value> {
  const elements = elementsOf(world, array, array.type);
  return (test, via) =>
    world.terms.and(
      world.terms.not(array.isNull),
      elements((element) => test(shown(element)), via),
    );
}

function exampleRows(world: World, call: Call, name: string, [first, second]: readonly Value[]): Some<Value> | null {
  const { terms } = world;
  if (!first) return null;
  if (name === "generate_series" && second) {
    const ordering = { type: first.type, collation: 0 };
    return (test) => terms.and(truthOf(world, compare(world, "<=", first, second, ordering)).isTrue, test(first));
  }
  if (/^jsonb?_each(_text)?$/.test(name)) {
    return (test) => {
      const key = tainted(world, anyValue(world, "key", TYPE.text), first.taint);
      const json = jsonGet(world, first, key);
      const entry = tupleOf([key, name.endsWith("_text") ? jsonText(world, json) : json]);
      return terms.and(terms.not(json.isNull), test(record(world, call.type, entry)));
    };
  }
  const array = /^jsonb?_to_recordset$/.test(name) ? first : /^jsonb?_populate_recordset$/.test(name) ? second : null;
  const rowOf = recordFrom(world, call.type, call.columns);
  return array && rowOf ? jsonElements(world, array, rowOf) : null;
}
