import { must } from "../../core/unreachable";
import type { Oid } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext, OpaqueConstruct, RowBinder } from "./context";
import { ANY_ELEMENT, takePart } from "./input-parts";
import type { Meaning } from "./meaning";
import { constantTerm, enumLabels, familyOf, recordFieldTypes, sortOf, TYPE } from "./types";

/** A set, represented by its existential quantifier: "some member satisfies `test`". */
export type SymbolicSet<T> = (test: (member: T) => Term, via: RowBinder) => Term;

/** A SQL boolean. At most one side holds, and it is NULL when neither does. */
export interface Truth {
  readonly isTrue: Term;
  readonly isFalse: Term;
}

/** Values that are encoded on demand, so that a query has terms only for the columns that it uses. */
export interface Tuple {
  readonly width: number;
  /** Holds on the side of an outer join that has no match. */
  readonly isAbsent?: Term;
  /** For a row of a subquery: the row with the taint that it has if this column is high. Null if that is no more. */
  readonly whereHigh?: (index: number) => Tuple | null;
  get(index: number): Value;
}

/** A SQL value. The optional fields keep structure that the term alone would lose. */
export interface Value {
  readonly type: Oid;
  readonly isNull: Term;
  /** Meaningless where `isNull` holds. */
  readonly term: Term;
  /** Holds when the value derives from a hidden column of the taint source. `taintOf` adds a record's fields. */
  readonly taint: Term;
  readonly truth?: Truth;
  readonly fields?: Tuple;
  readonly elements?: SymbolicSet<Value>;
  readonly items?: readonly Value[];
  /** For a concatenation: its operands. */
  readonly pieces?: readonly Value[];
  /** For a text: the JSON that it spells. For JSON: its text under `->>`. */
  readonly counterpart?: Value;
  /** For a JSON object that was built here: the text under `->>` of some of its keys. */
  readonly entries?: ReadonlyMap<string, Value>;
  /** For JSON that was made of a row: the row's values, by the keys that it still has. For one of those values: itself, under the empty key. */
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

/** With every field present, all values share one shape in V8, which makes copying them cheap. */
export function plainValue(type: Oid, term: Term, isNull: Term = FALSE): Draft<Value> {
  return {
    type,
    term,
    isNull,
    taint: FALSE,
    truth: undefined,
    fields: undefined,
    elements: undefined,
    items: undefined,
    pieces: undefined,
    counterpart: undefined,
    entries: undefined,
    members: undefined,
    split: undefined,
    literal: undefined,
  };
}

type Draft<T> = { -readonly [K in keyof T]: T[K] };

export function nullOf(context: EncodingContext, type: Oid): Value {
  const sort = sortOf(context, type);
  return plainValue(type, sort === BOOL ? FALSE : context.terms.variable("null", sort), TRUE);
}

export function constant(context: EncodingContext, type: Oid, text: string | null): Value {
  if (text === null) return nullOf(context, type);
  const value = plainValue(type, constantTerm(context, type, text));
  value.literal = text;
  return value;
}

/** The text of a value that is one constant or NULL. */
export function knownText(value: Value): string | null {
  return value.term.kind === "constant" ? value.term.text : null;
}

export function recordValue(context: EncodingContext, type: Oid, fields: Tuple): Value {
  const value = plainValue(type, context.terms.fresh("record", sortOf(context, TYPE.record)));
  value.fields = fields;
  return value;
}

export function fromTruth(context: EncodingContext, truth: Truth): Value {
  const { terms } = context;
  const isNull = terms.and(terms.not(truth.isTrue), terms.not(truth.isFalse));
  const value = plainValue(TYPE.bool, truth.isTrue, isNull);
  value.truth = truth;
  return value;
}

export function boolean(holds: Term, isNull: Term = FALSE): Value {
  return plainValue(TYPE.bool, holds, isNull);
}

export function truthOf(context: EncodingContext, value: Value): Truth {
  if (value.truth) return value.truth;
  const { terms } = context;
  const known = terms.not(value.isNull);
  // A value of another sort is an ill-typed call, which fails in Postgres.
  const holds = value.term.sort === BOOL ? value.term : terms.fresh("ill-typed", BOOL);
  return { isTrue: terms.and(known, holds), isFalse: terms.and(known, terms.not(holds)) };
}

/** A value of an uninterpreted function, which is any value of its type. */
export function symbolic(
  context: EncodingContext,
  name: string,
  args: readonly Term[],
  type: Oid,
  meanings: { readonly value?: Meaning; readonly isNull?: Meaning } = {},
): Value {
  const term = context.apply(name, args, sortOf(context, type), meanings.value);
  const value = plainValue(type, term, context.apply(`${name} is null`, args, BOOL, meanings.isNull));
  const labels = enumLabels(context.catalog, type);
  if (labels.length > 0) {
    const { terms } = context;
    context.fact(term, "enum", () =>
      terms.or(...labels.map((label) => terms.eq(term, constantTerm(context, type, label)))),
    );
  }
  return value;
}

/** Over-approximates anything of this type. */
export function anyValue(context: EncodingContext, name: string, type: Oid, opaque?: OpaqueConstruct): Value {
  const value = symbolic(context, context.uniqueName(name), [], type);
  for (const term of [value.term, value.isNull]) {
    context.untraced.add(term);
    if (opaque) context.opaqueTerms.set(term, opaque);
  }
  return value;
}

/** An unconstrained value whose inputs are recorded. */
export function computedFrom(context: EncodingContext, name: string, type: Oid, inputs: readonly Value[]): Value {
  const value = anyValue(context, name, type);
  for (const term of [value.term, value.isNull]) context.derive(term, () => inputs.flatMap(termsOf));
  return value;
}

export function termsOf(value: Value): Term[] {
  return [value.isNull, ...(value.fields ? valuesOf(value.fields).flatMap(termsOf) : [value.term])];
}

export function fieldOf(context: EncodingContext, value: Value, index: number, type: Oid): Value {
  if (value.isNull === TRUE) return nullOf(context, type);
  const known = value.fields && index < value.fields.width ? value.fields.get(index) : null;
  const field = known
    ? retyped(context, known, type)
    : symbolic(context, `field ${index}`, [argumentTerm(context, value)], type);
  const taint = known ? value.taint : takePart(context, value, `${index}`, field.term);
  return nullWhen(context, value.isNull, tainted(context, field, taint));
}

export function fieldsOf(context: EncodingContext, value: Value, types: readonly Oid[]): Tuple {
  const fields = lazyTuple(types.length, (index) => fieldOf(context, value, index, must(types[index])));
  return value.fields?.whereHigh ? { ...fields, whereHigh: value.fields.whereHigh } : fields;
}

/** The value under another type. If the sorts differ, the result is unconstrained. */
export function retyped(context: EncodingContext, value: Value, type: Oid): Value {
  if (value.type === type) return value;
  if (value.term.sort === sortOf(context, type)) return { ...value, type };
  if (value.isNull === TRUE) return nullOf(context, type);
  return { ...computedFrom(context, "converted", type, [value]), isNull: value.isNull, taint: taintOf(context, value) };
}

export function taintOf(context: EncodingContext, ...values: readonly Value[]): Term {
  if (!context.taintSource) return FALSE;
  const { terms } = context;
  return terms.or(
    ...values.map((value) =>
      value.fields ? terms.or(value.taint, taintOf(context, ...valuesOf(value.fields))) : value.taint,
    ),
  );
}

export function tainted(context: EncodingContext, value: Value, taint: Term): Value {
  if (taint === FALSE) return value;
  const { counterpart, items, elements, split } = value;
  if (!(counterpart || items || elements || split)) return { ...value, taint: context.terms.or(value.taint, taint) };
  // Operations that use the structure instead of the term must find the taint there too.
  const part = (one: Value): Value => tainted(context, one, taint);
  return {
    ...value,
    taint: context.terms.or(value.taint, taint),
    ...(counterpart && { counterpart: part(counterpart) }),
    ...(items && { items: items.map(part) }),
    ...(elements && { elements: (test, via) => elements((element) => test(part(element)), via) }),
    ...(split && { split: { ...split, text: part(split.text) } }),
  };
}

export function nullWhen(context: EncodingContext, condition: Term, value: Value): Value {
  return choose(context, condition, nullOf(context, value.type), value);
}

/** The elements of an array or of a JSON array, as rows of a table that all containers of its sort share. */
export function elementsOf(context: EncodingContext, container: Value, type: Oid): SymbolicSet<Value> {
  if (container.elements) return container.elements;
  const { terms } = context;
  const name = `elements of ${container.term.sort.name}`;
  const table = context.cached(name, () => ({ name, relation: null, at: (id: Term) => id }));
  return (test, via) =>
    via(table, (id) => {
      const owner = context.apply(`${name}: container`, [id], container.term.sort, {
        kind: "element",
        part: "container",
      });
      const element = symbolic(context, `${name}: value`, [id], type, {
        value: { kind: "element", part: "value" },
        isNull: { kind: "element", part: "null" },
      });
      const isNull = familyOf(context.catalog, container.type) === "json" ? FALSE : element.isNull;
      const taint = takePart(context, container, ANY_ELEMENT, element.term);
      return terms.and(terms.eq(owner, container.term), test({ ...element, isNull, taint }));
    });
}

/** Exact: `whenTrue` where the condition holds, and `whenFalse` elsewhere. */
export function choose(context: EncodingContext, condition: Term, whenTrue: Value, whenFalse: Value): Value {
  if (condition === TRUE || whenTrue === whenFalse) return whenTrue;
  if (condition === FALSE) return whenFalse;
  const { terms } = context;
  const other = whenTrue.isNull === TRUE ? whenFalse : retyped(context, whenFalse, whenTrue.type);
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
    const [a, b] = [truthOf(context, whenTrue), truthOf(context, other)];
    const truth = {
      isTrue: terms.ite(condition, a.isTrue, b.isTrue),
      isFalse: terms.ite(condition, a.isFalse, b.isFalse),
    };
    return { ...plainValue(whenTrue.type, truth.isTrue, isNull), taint, truth };
  }
  const merged = plainValue(whenTrue.type, terms.ite(condition, whenTrue.term, other.term), isNull);
  merged.taint = taint;
  if (whenTrue.fields || other.fields) return { ...merged, fields: chooseFields(context, condition, whenTrue, other) };
  if (!whenTrue.elements && !other.elements) return merged;
  const type = elementTypeOf(context, whenTrue);
  const elements: SymbolicSet<Value> = (test, via) =>
    terms.ite(condition, elementsOf(context, whenTrue, type)(test, via), elementsOf(context, other, type)(test, via));
  return { ...merged, elements };
}

export function elementTypeOf(context: EncodingContext, container: Value): Oid {
  const { catalog } = context;
  if (familyOf(catalog, container.type) === "json") return container.type;
  let shape = catalog.types.get(container.type)?.shape;
  while (shape?.kind === "domain") shape = catalog.types.get(shape.base)?.shape;
  return shape?.kind === "array" ? shape.element : TYPE.record;
}

function chooseFields(context: EncodingContext, condition: Term, a: Value, b: Value): Tuple {
  const widest = must((a.fields?.width ?? -1) >= (b.fields?.width ?? -1) ? a.fields : b.fields);
  const declared = recordFieldTypes(context.catalog, a.type);
  return lazyTuple(widest.width, (index) => {
    const type = declared?.[index] ?? widest.get(index).type;
    const bare = (side: Value): Value => fieldOf(context, { ...side, isNull: FALSE, taint: FALSE }, index, type);
    return choose(context, condition, bare(a), bare(b));
  });
}

export function chooseTuple(context: EncodingContext, condition: Term, a: Tuple, b: Tuple): Tuple {
  if (condition === TRUE || a === b) return a;
  if (condition === FALSE) return b;
  const isAbsent = context.terms.ite(condition, a.isAbsent ?? FALSE, b.isAbsent ?? FALSE);
  const merged = lazyTuple(a.width, (index) => choose(context, condition, a.get(index), b.get(index)));
  if (!a.whereHigh && !b.whereHigh) return { ...merged, isAbsent };
  const whereHigh = (index: number): Tuple | null => {
    const [ours, theirs] = [a.whereHigh?.(index), b.whereHigh?.(index)];
    return ours || theirs ? chooseTuple(context, condition, ours ?? a, theirs ?? b) : null;
  };
  return { ...merged, isAbsent, whereHigh };
}

/** The value as an argument of a function symbol. Those take no formulas, so a boolean becomes a constant. */
export function argumentTerm(context: EncodingContext, value: Value): Term {
  if (value.term.sort !== BOOL) return value.term;
  const { terms } = context;
  const sort = terms.sort("boolean");
  return terms.ite(value.term, terms.constant(sort, "true"), terms.constant(sort, "false"));
}

/** Whether two values are the same datum, NULL being the same as NULL. */
export function same(context: EncodingContext, a: Value, b: Value): Term {
  if (a === b) return TRUE;
  const { terms } = context;
  const neitherNull = terms.and(terms.not(a.isNull), terms.not(b.isNull));
  const equal = neitherNull === FALSE ? FALSE : terms.eq(a.term, retyped(context, b, a.type).term);
  return terms.or(terms.and(a.isNull, b.isNull), terms.and(neitherNull, equal));
}
