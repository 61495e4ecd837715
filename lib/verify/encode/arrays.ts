import { readArray } from "../../program/ir/constants";
import { baseOid } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { convertByText } from "./casts";
import { equal } from "./compare";
import type { EncodingContext } from "./context";
import { once } from "./request";
import { MAX_PARTS, splitItem } from "./text";
import { elementType, isInteger, sortOf, TYPE } from "./types";
import { castTargetSql, uninterpreted } from "./uninterpreted";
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
  type SymbolicSet,
  same,
  tainted,
  taintOf,
  truthOf,
  type Value,
} from "./value";

/** A membership test encodes its set twice. Above this much work, the second encoding is deferred. */
const MAX_EAGER_SET = 100;

/** The items of an array that is written out, and its first subscript. TG_ARGV is a constant that starts at 0. */
export function listedItems(context: EncodingContext, array: Value): { start: number; items: readonly Value[] } | null {
  if (array.items) return { start: 1, items: array.items };
  const isTexts = baseOid(context.catalog, array.type) === TYPE.textArray;
  const read = isTexts && array.literal !== undefined ? readArray(array.literal) : null;
  const item = (text: string | null): Value => tainted(context, constant(context, TYPE.text, text), array.taint);
  return read && { start: read.start, items: read.items.map(item) };
}

/** `array_lower`, `array_upper`, `array_length` or `cardinality` of an array that is written out and has items. */
export function listedBound(context: EncodingContext, name: string, array: Value, dimension?: Value): Value | null {
  const { start = 1, items = [] } = listedItems(context, array) ?? {};
  if (items.length === 0) return null;
  const bound = name === "array_lower" ? start : name === "array_upper" ? start + items.length - 1 : items.length;
  const isNull = context.terms.or(array.isNull, dimension?.isNull ?? FALSE);
  return nullWhen(context, isNull, constant(context, TYPE.int4, String(bound)));
}

export function arrayElements(context: EncodingContext, array: Value): SymbolicSet<Value> {
  if (array.isNull === TRUE) return () => FALSE;
  const listed = array.elements ? null : listedItems(context, array);
  const elements: SymbolicSet<Value> = listed
    ? (test) => context.terms.or(...listed.items.map(test))
    : elementsOf(context, array, elementTypeOf(context, array));
  return (test, via) => context.terms.and(context.terms.not(array.isNull), elements(test, via));
}

export function arrayOfItems(context: EncodingContext, type: Oid, items: readonly Value[]): Value {
  const render = (sql: readonly string[]): string => `array[${sql.join(", ")}]::${castTargetSql(context, type)}`;
  const array = uninterpreted(
    context,
    { name: `array ${baseOid(context.catalog, type)}`, render, type, nulls: "any", immutable: false },
    items,
  );
  return { ...array, isNull: FALSE, items, elements: (test) => context.terms.or(...items.map(test)) };
}

/** An array of the members of a set, in some order. */
export function arrayOfSet(
  context: EncodingContext,
  type: Oid,
  elementType: Oid,
  elements: SymbolicSet<Value>,
  isNull: Term,
): Value {
  const taint = context.taintSource ? elements((element) => taintOf(context, element), context.exists) : FALSE;
  const array = { ...anyValue(context, "array", type), isNull, taint };
  // Elements that are arrays would be flattened into this one.
  const isFlat = sortOf(context, elementType) !== array.term.sort;
  return isFlat ? { ...array, elements } : array;
}

/** A cast of each element. Exact for the members of texts that are read as ids. */
export function convertElements(context: EncodingContext, array: Value, type: Oid): Value {
  const { catalog } = context;
  const [from, to] = [baseOid(catalog, elementType(catalog, array.type)), baseOid(catalog, elementType(catalog, type))];
  // Postgres reads every `varchar_column in (…)` as such a cast.
  const isRelabel = from === TYPE.varchar && to === TYPE.text;
  if (isRelabel && array.items) {
    const items = array.items.map((item) => retyped(context, item, to));
    return nullWhen(context, array.isNull, arrayOfItems(context, type, items));
  }
  const render = ([sql]: readonly string[]): string => `(${sql})::${castTargetSql(context, type)}`;
  const name = `elements ${array.type} as ${type}`;
  const converted = uninterpreted(context, { name, render, type, nulls: "total", immutable: false }, [array]);
  if (!isRelabel && (from !== TYPE.text || (to !== TYPE.uuid && !isInteger(catalog, to)))) return converted;
  const texts = elementsOf(context, array, from);
  const convert = (text: Value): Value => (isRelabel ? retyped : convertByText)(context, text, to);
  return { ...converted, elements: (test, via) => texts((text) => test(convert(text)), via) };
}

/** ANY and ALL. Over an empty set they are FALSE and TRUE, even for a NULL operand. */
export function quantified<T>(
  context: EncodingContext,
  all: boolean,
  set: SymbolicSet<T>,
  test: (member: T) => Value,
): Value {
  const { terms } = context;
  const deciding = (member: T): { decides: Term; passes: Term } => {
    const { isTrue, isFalse } = truthOf(context, test(member));
    return all ? { decides: isFalse, passes: isTrue } : { decides: isTrue, passes: isFalse };
  };
  const before = context.work;
  const decided = set((member) => deciding(member).decides, context.exists);
  const isLarge = context.work - before > MAX_EAGER_SET;
  const hasDoubt = once(() => set((member) => terms.not(deciding(member).passes), context.exists));
  // Most uses never tell NULL from the other answer, so a large set is encoded a second time only for those that do.
  const doubt = isLarge ? context.lazyPart("has a null member", hasDoubt) : hasDoubt();
  if (isLarge) context.derive(doubt, decided);
  const undisturbed = terms.and(terms.not(decided), terms.not(doubt));
  return fromTruth(
    context,
    all ? { isTrue: undisturbed, isFalse: decided } : { isTrue: decided, isFalse: undisturbed },
  );
}

/** Arrays need not start at 1, so only a literal's or a split text's subscripts are exact. */
export function subscript(context: EncodingContext, array: Value, index: Value, type: Oid): Value {
  const { terms } = context;
  const position = Number(knownText(index) ?? Number.NaN);
  const eitherNull = terms.or(array.isNull, index.isNull);
  if (Number.isInteger(position) && position <= MAX_PARTS && array.split)
    return nullWhen(context, eitherNull, splitItem(context, array.split, position));
  const listed = Number.isInteger(position) ? listedItems(context, array) : null;
  if (listed) return nullWhen(context, eitherNull, listed.items[position - listed.start] ?? nullOf(context, type));
  const render = ([container, at]: readonly string[]): string => `(${container})[${at}]`;
  const item = uninterpreted(
    context,
    { name: "subscript", render, type, nulls: "strict", immutable: false, view: "subscript" },
    [array, index],
  );
  if (item.isNull !== TRUE) {
    const isElement = (): Term =>
      terms.or(
        item.isNull,
        arrayElements(context, array)((element) => same(context, element, item), context.exists),
      );
    context.fact(item.term, `element of ${array.isNull.id} ${index.isNull.id}`, isElement);
    if (Number.isNaN(position))
      context.prefer(item.term, "tidy", () => same(context, index, constant(context, index.type, "1")));
  }
  return tainted(context, item, array.taint);
}

function hasElement(context: EncodingContext, array: Value, wanted: Value, collation: Oid): Term {
  const { terms } = context;
  const ordering = { type: elementTypeOf(context, array), collation };
  const matches = (element: Value): Term =>
    terms.and(terms.not(element.isNull), equal(context, element, wanted, ordering));
  return terms.and(terms.not(wanted.isNull), arrayElements(context, array)(matches, context.exists));
}

/** `array_position` in a list that is written out, as a ranking of roles is. A NULL is found like any value. */
export function positionIn(context: EncodingContext, array: Value, wanted: Value, collation: Oid): Value | null {
  const { terms } = context;
  if (!array.items?.every((item) => item.term.sort === wanted.term.sort)) return null;
  const ordering = { type: elementTypeOf(context, array), collation };
  const position = array.items.reduceRight(
    (later, item, index) => {
      const bothSet = terms.not(terms.or(item.isNull, wanted.isNull));
      const matches = terms.ite(bothSet, equal(context, item, wanted, ordering), terms.and(item.isNull, wanted.isNull));
      return choose(context, matches, constant(context, TYPE.int4, String(index + 1)), later);
    },
    nullOf(context, TYPE.int4),
  );
  return tainted(context, nullWhen(context, array.isNull, position), taintOf(context, array, wanted));
}

/** `@>`. A NULL element is contained in nothing. */
export function arrayContains(context: EncodingContext, outer: Value, inner: Value, collation: Oid): Value {
  const { terms } = context;
  const lacks = arrayElements(context, inner)(
    (element) => terms.not(hasElement(context, outer, element, collation)),
    context.exists,
  );
  return boolean(terms.not(lacks), terms.or(outer.isNull, inner.isNull));
}

/** `&&`. */
export function arraysOverlap(context: EncodingContext, a: Value, b: Value, collation: Oid): Value {
  const shares = arrayElements(context, a)((element) => hasElement(context, b, element, collation), context.exists);
  return boolean(shares, context.terms.or(a.isNull, b.isNull));
}

export function isEmptyArray(context: EncodingContext, array: Value): Term {
  return context.terms.not(arrayElements(context, array)(() => TRUE, context.exists));
}
