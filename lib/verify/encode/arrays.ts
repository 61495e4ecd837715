import { baseOid } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { convertByText } from "./casts";
import { equal } from "./compare";
import { typeSql, uninterpreted } from "./opaque";
import { MAX_PARTS, splitItem } from "./text";
import { elementType, isInteger, TYPE } from "./types";
import {
  anyValue,
  boolean,
  choose,
  constant,
  elementsOf,
  elementTypeOf,
  fromTruth,
  knownText,
  nullOf,
  nullWhen,
  retyped,
  type Some,
  same,
  tainted,
  taintOf,
  truthOf,
  type Value,
} from "./value";
import type { World } from "./world";

export function arrayElements(world: World, array: Value): Some<Value> {
  if (array.isNull === TRUE) return () => FALSE;
  const elements = elementsOf(world, array, elementTypeOf(world, array));
  return (test, via) => world.terms.and(world.terms.not(array.isNull), elements(test, via));
}

export function arrayOfItems(world: World, type: Oid, items: readonly Value[]): Value {
  const render = (sql: readonly string[]): string => `array[${sql.join(", ")}]::${typeSql(world, type)}`;
  const array = uninterpreted(
    world,
    { name: `array ${baseOid(world.catalog, type)}`, render, type, nulls: "any", immutable: false },
    items,
  );
  return { ...array, isNull: FALSE, items, elements: (test) => world.terms.or(...items.map(test)) };
}

/** An array of the members of a set, in some order. */
export function arrayOfSet(world: World, type: Oid, elements: Some<Value>, isNull: Term): Value {
  const taint = world.spotlight ? elements((element) => taintOf(world, element), world.exists) : FALSE;
  const array = { ...anyValue(world, "array", type), isNull, taint };
  // Elements that are arrays would be flattened into this one.
  let isFlat = true;
  elements((element) => {
    isFlat &&= element.term.sort !== array.term.sort;
    return FALSE;
  }, world.exists);
  return isFlat ? { ...array, elements } : array;
}

/** A cast of each element. Exact for the members of texts that are read as ids. */
export function convertElements(world: World, array: Value, type: Oid): Value {
  const { catalog } = world;
  const [from, to] = [baseOid(catalog, elementType(catalog, array.type)), baseOid(catalog, elementType(catalog, type))];
  // Postgres reads every `varchar_column in (…)` as such a cast.
  if (from === TYPE.varchar && to === TYPE.text && array.items) {
    const items = array.items.map((item) => retyped(world, item, to));
    return nullWhen(world, array.isNull, arrayOfItems(world, type, items));
  }
  const render = ([sql]: readonly string[]): string => `(${sql})::${typeSql(world, type)}`;
  const name = `elements ${array.type} as ${type}`;
  const converted = uninterpreted(world, { name, render, type, nulls: "total", immutable: false }, [array]);
  if (from !== TYPE.text || (to !== TYPE.uuid && !isInteger(catalog, to))) return converted;
  const texts = elementsOf(world, array, from);
  return { ...converted, elements: (test, via) => texts((text) => test(convertByText(world, text, to)), via) };
}

/** ANY and ALL. Over nothing they are FALSE and TRUE, even for NULL. */
export function quantified<T>(world: World, all: boolean, set: Some<T>, test: (member: T) => Value): Value {
  const { terms } = world;
  const deciding = (member: T): { decides: Term; passes: Term } => {
    const { isTrue, isFalse } = truthOf(world, test(member));
    return all ? { decides: isFalse, passes: isTrue } : { decides: isTrue, passes: isFalse };
  };
  const decided = set((member) => deciding(member).decides, world.exists);
  const undisturbed = terms.and(
    terms.not(decided),
    terms.not(set((member) => terms.not(deciding(member).passes), world.exists)),
  );
  return fromTruth(world, all ? { isTrue: undisturbed, isFalse: decided } : { isTrue: decided, isFalse: undisturbed });
}

/** Arrays need not start at 1, so only a literal's or a split text's subscripts are exact. */
export function subscript(world: World, array: Value, index: Value, type: Oid): Value {
  const { terms } = world;
  const position = Number(knownText(index) ?? Number.NaN);
  const eitherNull = terms.or(array.isNull, index.isNull);
  if (Number.isInteger(position) && position <= MAX_PARTS && array.split)
    return nullWhen(world, eitherNull, splitItem(world, array.split, position));
  if (Number.isInteger(position) && array.items)
    return nullWhen(world, eitherNull, array.items[position - 1] ?? nullOf(world, type));
  const render = ([container, at]: readonly string[]): string => `(${container})[${at}]`;
  const item = uninterpreted(
    world,
    { name: "subscript", render, type, nulls: "strict", immutable: false, view: "subscript" },
    [array, index],
  );
  if (item.isNull !== TRUE) {
    const isElement = (): Term =>
      terms.or(
        item.isNull,
        arrayElements(world, array)((element) => same(world, element, item), world.exists),
      );
    world.fact(item.term, `element of ${array.isNull.id} ${index.isNull.id}`, isElement);
    if (Number.isNaN(position))
      world.hope(item.term, "tidy", () => same(world, index, constant(world, index.type, "1")));
  }
  return tainted(world, item, array.taint);
}

function hasElement(world: World, array: Value, wanted: Value, collation: Oid): Term {
  const { terms } = world;
  const ordering = { type: elementTypeOf(world, array), collation };
  const matches = (element: Value): Term =>
    terms.and(terms.not(element.isNull), equal(world, element, wanted, ordering));
  return terms.and(terms.not(wanted.isNull), arrayElements(world, array)(matches, world.exists));
}

/** `array_position` in a list that is written out, as a ranking of roles is. A NULL is found like any value. */
export function positionIn(world: World, array: Value, wanted: Value, collation: Oid): Value | null {
  const { terms } = world;
  if (!array.items?.every((item) => item.term.sort === wanted.term.sort)) return null;
  const ordering = { type: elementTypeOf(world, array), collation };
  const position = array.items.reduceRight(
    (later, item, index) => {
      const bothSet = terms.not(terms.or(item.isNull, wanted.isNull));
      const matches = terms.ite(bothSet, equal(world, item, wanted, ordering), terms.and(item.isNull, wanted.isNull));
      return choose(world, matches, constant(world, TYPE.int4, String(index + 1)), later);
    },
    nullOf(world, TYPE.int4),
  );
  return tainted(world, nullWhen(world, array.isNull, position), taintOf(world, array, wanted));
}

/** `@>`. A NULL element is contained in nothing. */
export function arrayContains(world: World, outer: Value, inner: Value, collation: Oid): Value {
  const { terms } = world;
  const lacks = arrayElements(world, inner)(
    (element) => terms.not(hasElement(world, outer, element, collation)),
    world.exists,
  );
  return boolean(terms.not(lacks), terms.or(outer.isNull, inner.isNull));
}

/** `&&`. */
export function arraysOverlap(world: World, a: Value, b: Value, collation: Oid): Value {
  const shares = arrayElements(world, a)((element) => hasElement(world, b, element, collation), world.exists);
  return boolean(shares, world.terms.or(a.isNull, b.isNull));
}

export function isEmptyArray(world: World, array: Value): Term {
  return world.terms.not(arrayElements(world, array)(() => TRUE, world.exists));
}
