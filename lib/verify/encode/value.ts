import { must } from "../../core/unreachable";
import type { Oid } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { Meaning } from "./meaning";
import { constantTerm, enumLabels, familyOf, fieldTypes, sortOf, TYPE } from "./types";
import type { Doubt, Via, World } from "./world";

/** A set, as a way to say "some member satisfies `test`". */
export type Some<T> = (test: (member: T) => Term, via: Via) => Term;

/** A SQL boolean. At most one side holds, and it is NULL when neither does. */
export interface Truth {
  readonly isTrue: Term;
  readonly isFalse: Term;
}

/** Values that are encoded only when asked for, so that a question has just the columns that matter. */
export interface Tuple {
  readonly width: number;
  /** Holds on the side of an outer join that has no match. */
  readonly isAbsent?: Term;
  get(index: number): Value;
}

/** A SQL value. The optional fields keep structure that the term alone would lose. */
export interface Value {
  readonly type: Oid;
  readonly isNull: Term;
  /** Meaningless where `isNull` holds. */
  readonly term: Term;
  /** Holds when it carries something of the row in the spotlight. A record's is that of its fields as well. */
  readonly taint: Term;
  readonly truth?: Truth;
  readonly fields?: Tuple;
  readonly elements?: Some<Value>;
  readonly items?: readonly Value[];
  /** The texts that it is the concatenation of. */
  readonly pieces?: readonly Value[];
  /** For a text: the JSON that it spells. For JSON: its text under `->>`. */
  readonly counterpart?: Value;
  /** For a JSON object that was built here: the text under `->>` of some of its keys. */
  readonly entries?: ReadonlyMap<string, Value>;
  /** For JSON that was made of a row: the row's values, by the keys that it still has. */
  readonly members?: ReadonlyMap<string, () => Value>;
  /** For an array: the text that it was split from, and whether its last part is left out. */
  readonly split?: { readonly text: Value; readonly separator: string; readonly dropsLast: boolean };
  /** For a constant: its text as written. */
  readonly literal?: string;
}

export function lazyTuple(width: number, make: (index: number) => Value): Tuple {
  const made: Value[] = [];
  return {
    width,
    get(index: number): Value {
      made[index] ??= make(index);
      return made[index];
    },
  };
}

export function tupleOf(values: readonly Value[]): Tuple {
  return { width: values.length, get: (index) => must(values[index], "a column") };
}

export function valuesOf(tuple: Tuple): Value[] {
  return Array.from({ length: tuple.width }, (_, index) => tuple.get(index));
}

export function plain(type: Oid, term: Term, isNull: Term = FALSE): Value {
  return { type, term, isNull, taint: FALSE };
}

export function nullOf(world: World, type: Oid): Value {
  const sort = sortOf(world, type);
  return plain(type, sort === BOOL ? FALSE : world.terms.variable("null", sort), TRUE);
}

export function constant(world: World, type: Oid, text: string | null): Value {
  return text === null ? nullOf(world, type) : { ...plain(type, constantTerm(world, type, text)), literal: text };
}

/** The text of a value that is one constant or NULL. */
export function knownText(value: Value): string | null {
  return value.term.kind === "constant" ? value.term.text : null;
}

export function record(world: World, type: Oid, fields: Tuple): Value {
  return { ...plain(type, world.terms.fresh("record", sortOf(world, TYPE.record))), fields };
}

export function fromTruth(world: World, truth: Truth): Value {
  const { terms } = world;
  return { ...plain(TYPE.bool, truth.isTrue, terms.and(terms.not(truth.isTrue), terms.not(truth.isFalse))), truth };
}

export function boolean(holds: Term, isNull: Term = FALSE): Value {
  return plain(TYPE.bool, holds, isNull);
}

export function truthOf(world: World, value: Value): Truth {
  if (value.truth) return value.truth;
  const { terms } = world;
  const known = terms.not(value.isNull);
  // A value of another sort is an ill-typed call, which fails in Postgres.
  const holds = value.term.sort === BOOL ? value.term : terms.fresh("ill-typed", BOOL);
  return { isTrue: terms.and(known, holds), isFalse: terms.and(known, terms.not(holds)) };
}

/** A value of an uninterpreted function, which is any value of its type. */
export function symbolic(
  world: World,
  name: string,
  args: readonly Term[],
  type: Oid,
  meanings: { readonly value?: Meaning; readonly isNull?: Meaning } = {},
): Value {
  const term = world.apply(name, args, sortOf(world, type), meanings.value);
  const value = plain(type, term, world.apply(`${name} is null`, args, BOOL, meanings.isNull));
  const labels = enumLabels(world.catalog, type);
  if (labels.length > 0) {
    const { terms } = world;
    world.fact(term, "enum", () =>
      terms.or(...labels.map((label) => terms.eq(term, constantTerm(world, type, label)))),
    );
  }
  return value;
}

/** Over-approximates anything of this type. */
export function anyValue(world: World, name: string, type: Oid, doubt?: Doubt): Value {
  const value = symbolic(world, world.uniqueName(name), [], type);
  for (const term of [value.term, value.isNull]) {
    world.untraced.add(term);
    if (doubt) world.doubts.set(term, doubt);
  }
  return value;
}

/** The same, where it is known what the value is computed from. */
export function computedFrom(world: World, name: string, type: Oid, inputs: readonly Value[]): Value {
  const value = anyValue(world, name, type);
  for (const term of [value.term, value.isNull]) world.derive(term, () => inputs.flatMap(termsOf));
  return value;
}

export function termsOf(value: Value): Term[] {
  return [value.isNull, ...(value.fields ? valuesOf(value.fields).flatMap(termsOf) : [value.term])];
}

export function fieldOf(world: World, value: Value, index: number, type: Oid): Value {
  if (value.isNull === TRUE) return nullOf(world, type);
  const known = value.fields && index < value.fields.width ? value.fields.get(index) : null;
  const field = known
    ? retyped(world, known, type)
    : symbolic(world, `field ${index}`, [argumentTerm(world, value)], type);
  return nullWhen(world, value.isNull, tainted(world, field, value.taint));
}

export function fieldsOf(world: World, value: Value, types: readonly Oid[]): Tuple {
  return lazyTuple(types.length, (index) => fieldOf(world, value, index, must(types[index])));
}

/** The same value under a type of the same sort. Across sorts nothing is known of it. */
export function retyped(world: World, value: Value, type: Oid): Value {
  if (value.type === type) return value;
  if (value.term.sort === sortOf(world, type)) return { ...value, type };
  if (value.isNull === TRUE) return nullOf(world, type);
  return { ...computedFrom(world, "converted", type, [value]), isNull: value.isNull, taint: taintOf(world, value) };
}

export function taintOf(world: World, ...values: readonly Value[]): Term {
  if (!world.spotlight) return FALSE;
  const { terms } = world;
  return terms.or(
    ...values.map((value) =>
      value.fields ? terms.or(value.taint, taintOf(world, ...valuesOf(value.fields))) : value.taint,
    ),
  );
}

export function tainted(world: World, value: Value, taint: Term): Value {
  return taint === FALSE ? value : { ...value, taint: world.terms.or(value.taint, taint) };
}

export function nullWhen(world: World, condition: Term, value: Value): Value {
  return choose(world, condition, nullOf(world, value.type), value);
}

/** The elements of an array or of a JSON array, as rows of a table that all containers of its sort share. */
export function elementsOf(world: World, container: Value, type: Oid): Some<Value> {
  if (container.elements) return container.elements;
  const { terms } = world;
  const name = `elements of ${container.term.sort.name}`;
  const table = world.cached(name, () => ({ name, relation: null, at: (id: Term) => id }));
  return (test, via) =>
    via(table, (id) => {
      const owner = world.apply(`${name}: container`, [id], container.term.sort, {
        kind: "element",
        part: "container",
      });
      const element = symbolic(world, `${name}: value`, [id], type, {
        value: { kind: "element", part: "value" },
        isNull: { kind: "element", part: "null" },
      });
      const isNull = familyOf(world.catalog, container.type) === "json" ? FALSE : element.isNull;
      return terms.and(terms.eq(owner, container.term), test({ ...element, isNull, taint: container.taint }));
    });
}

/** Exact: `whenTrue` where the condition holds, and `whenFalse` elsewhere. */
export function choose(world: World, condition: Term, whenTrue: Value, whenFalse: Value): Value {
  if (condition === TRUE || whenTrue === whenFalse) return whenTrue;
  if (condition === FALSE) return whenFalse;
  const { terms } = world;
  const other = whenTrue.isNull === TRUE ? whenFalse : retyped(world, whenFalse, whenTrue.type);
  const isNull = terms.ite(condition, whenTrue.isNull, other.isNull);
  const taint = terms.ite(condition, whenTrue.taint, other.taint);

  // A NULL has no structure, so the other side keeps all of its own.
  if (whenTrue.isNull === TRUE || other.isNull === TRUE) {
    const [kept, when] = whenTrue.isNull === TRUE ? [other, terms.not(condition)] : [whenTrue, condition];
    const truth = kept.truth && {
      isTrue: terms.and(when, kept.truth.isTrue),
      isFalse: terms.and(when, kept.truth.isFalse),
    };
    return { ...kept, isNull, taint, truth };
  }
  if (whenTrue.term.sort === BOOL) {
    const [a, b] = [truthOf(world, whenTrue), truthOf(world, other)];
    const truth = {
      isTrue: terms.ite(condition, a.isTrue, b.isTrue),
      isFalse: terms.ite(condition, a.isFalse, b.isFalse),
    };
    return { type: whenTrue.type, term: truth.isTrue, isNull, taint, truth };
  }
  const merged: Value = { type: whenTrue.type, term: terms.ite(condition, whenTrue.term, other.term), isNull, taint };
  if (whenTrue.fields || other.fields) return { ...merged, fields: chooseFields(world, condition, whenTrue, other) };
  if (!whenTrue.elements && !other.elements) return merged;
  const type = elementTypeOf(world, whenTrue);
  const elements: Some<Value> = (test, via) =>
    terms.ite(condition, elementsOf(world, whenTrue, type)(test, via), elementsOf(world, other, type)(test, via));
  return { ...merged, elements };
}

export function elementTypeOf(world: World, container: Value): Oid {
  const { catalog } = world;
  if (familyOf(catalog, container.type) === "json") return container.type;
  let shape = catalog.types.get(container.type)?.shape;
  while (shape?.kind === "domain") shape = catalog.types.get(shape.base)?.shape;
  return shape?.kind === "array" ? shape.element : TYPE.record;
}

function chooseFields(world: World, condition: Term, a: Value, b: Value): Tuple {
  const widest = must((a.fields?.width ?? -1) >= (b.fields?.width ?? -1) ? a.fields : b.fields);
  const declared = fieldTypes(world.catalog, a.type);
  return lazyTuple(widest.width, (index) => {
    const type = declared?.[index] ?? widest.get(index).type;
    const bare = (side: Value): Value => fieldOf(world, { ...side, isNull: FALSE, taint: FALSE }, index, type);
    return choose(world, condition, bare(a), bare(b));
  });
}

export function chooseTuple(world: World, condition: Term, a: Tuple, b: Tuple): Tuple {
  if (condition === TRUE || a === b) return a;
  if (condition === FALSE) return b;
  const isAbsent = world.terms.ite(condition, a.isAbsent ?? FALSE, b.isAbsent ?? FALSE);
  return { ...lazyTuple(a.width, (index) => choose(world, condition, a.get(index), b.get(index))), isAbsent };
}

/** The value as an argument of a function symbol, none of which takes a formula. */
export function argumentTerm(world: World, value: Value): Term {
  if (value.term.sort !== BOOL) return value.term;
  const { terms } = world;
  const sort = terms.sort("boolean");
  return terms.ite(value.term, terms.constant(sort, "true"), terms.constant(sort, "false"));
}

/** Whether two values are the same datum, NULL being the same as NULL. */
export function same(world: World, a: Value, b: Value): Term {
  if (a === b) return TRUE;
  const { terms } = world;
  const neitherNull = terms.and(terms.not(a.isNull), terms.not(b.isNull));
  const equal = neitherNull === FALSE ? FALSE : terms.eq(a.term, retyped(world, b, a.type).term);
  return terms.or(terms.and(a.isNull, b.isNull), terms.and(neitherNull, equal));
}
