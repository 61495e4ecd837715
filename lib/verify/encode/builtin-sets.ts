/** Postgres's functions that return sets. */

import type { Call } from "../../program/ir/types";
import type { Routine } from "../../schema/catalog/types";
import { BOOL } from "../../smt/factory";
import { arrayElements } from "./arrays";
import { compare } from "./compare";
import type { EncodingContext } from "./context";
import { ANY_ELEMENT, partAt, takePart } from "./input-parts";
import { jsonGet, jsonText } from "./json";
import { populated, recordFrom } from "./json-records";
import type { Scope } from "./scope";
import { familyOf, TYPE } from "./types";
import {
  anyValue,
  elementsOf,
  recordValue,
  type SymbolicSet,
  tainted,
  taintOf,
  truthOf,
  tupleOf,
  type Value,
} from "./value";

/**
 * A function that is not modelled may return any rows. Rows that it is known to return are offered too, for attacks.
 */
export function builtinSet(
  call: Call,
  routine: Routine,
  args: readonly Value[],
  { context }: Scope,
): SymbolicSet<Value> {
  const { terms } = context;
  const isBuiltin = routine.schema === "pg_catalog";
  const exact = isBuiltin ? exactRows(context, routine.name, args) : null;
  if (exact) return exact;
  const examples = isBuiltin ? exampleRows(context, call, routine.name, args) : null;
  const opaque = { what: `the function ${routine.name}`, location: null, routine: null };
  const anyRow = (): Value => {
    const row = anyValue(context, routine.name, call.type, opaque);
    const array = args.at(-1);
    if (!array || !partAt(context, array.term) || !/^jsonb?_(to|populate)_recordset$/.test(routine.name))
      return tainted(context, row, taintOf(context, ...args));
    // Each field of such a row is as tainted as its key of the input's elements.
    const element = anyValue(context, "element", array.type);
    const object = { ...element, taint: takePart(context, array, ANY_ELEMENT, element.term) };
    return populated(context, call, tainted(context, row, taintOf(context, ...args)), args.with(-1, object));
  };
  const any: SymbolicSet<Value> = (test) => terms.and(context.freeAtom(routine.name, opaque), test(anyRow()));
  // The free atom keeps a proof from resting on an example.
  return examples
    ? (test, via) => terms.or(terms.and(terms.fresh("example", BOOL), examples(test, via)), any(test, via))
    : any;
}

function exactRows(context: EncodingContext, name: string, [first]: readonly Value[]): SymbolicSet<Value> | null {
  if (first && name === "unnest" && familyOf(context.catalog, first.type) === "array")
    return arrayElements(context, first);
  if (!first || !/^jsonb?_array_elements(_text)?$/.test(name)) return null;
  return jsonElements(context, first, (element) => (name.endsWith("_text") ? jsonText(context, element) : element));
}

function jsonElements(context: EncodingContext, array: Value, shown: (element: Value) => Value): SymbolicSet<Value> {
  const elements = elementsOf(context, array, array.type);
  return (test, via) =>
    context.terms.and(
      context.terms.not(array.isNull),
      elements((element) => test(shown(element)), via),
    );
}

function exampleRows(
  context: EncodingContext,
  call: Call,
  name: string,
  [first, second]: readonly Value[],
): SymbolicSet<Value> | null {
  const { terms } = context;
  if (!first) return null;
  if (name === "generate_series" && second) {
    const ordering = { type: first.type, collation: 0 };
    return (test) => terms.and(truthOf(context, compare(context, "<=", first, second, ordering)).isTrue, test(first));
  }
  if (/^jsonb?_each(_text)?$/.test(name)) {
    return (test) => {
      const key = tainted(context, anyValue(context, "key", TYPE.text), first.taint);
      const json = jsonGet(context, first, key);
      const entry = tupleOf([key, name.endsWith("_text") ? jsonText(context, json) : json]);
      return terms.and(terms.not(json.isNull), test(recordValue(context, call.type, entry)));
    };
  }
  const array = /^jsonb?_to_recordset$/.test(name) ? first : /^jsonb?_populate_recordset$/.test(name) ? second : null;
  const rowOf = recordFrom(context, call.type, call.columns);
  return array && rowOf ? jsonElements(context, array, rowOf) : null;
}
