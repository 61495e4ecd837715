import { baseOid } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import { BOOL, columnsOf, constant, field, fieldsOf, INT4, isConcrete, RECORD, select, TEXT } from "./build";
import type { Context, Scope } from "./context";
import { NOTHING } from "./effect-summary";
import type { Expr, Query } from "./types";

const DEFAULT_COLLATION: Oid = 100;

/** The declared type of a variable, a field or a result. */
export interface Place {
  readonly type: Oid;
  readonly typmod: number;
}

export const plain = (type: Oid): Place => ({ type, typmod: -1 });

export function fieldPlaces({ catalog, fieldTypmods }: Context, type: Oid): Place[] | null {
  const typmodOf = (number: number): number => fieldTypmods.get(`${baseOid(catalog, type)} ${number}`) ?? -1;
  return fieldsOf(catalog, type)?.map(({ type, number }) => ({ type, typmod: typmodOf(number) })) ?? null;
}

/** An opaque value with no effects, which depends only on `inputs`. */
export function unknownValue(scope: Scope, type: Oid, what: string, inputs: readonly Expr[] = []): Expr {
  return { kind: "opaque", type, gap: { what, location: scope.location, summary: NOTHING, inputs } };
}

/**
 * Assignment coercion, which Postgres resolves only when a function runs: an assignment cast if there is one, and
 * otherwise I/O conversion. A SQL function has no I/O fallback, so there this over-approximates an error.
 */
export function coerce(scope: Scope, value: Expr, { type, typmod }: Place): Expr {
  const { catalog } = scope.context;
  if (value.type === type) return withLength(scope, value, typmod);
  const shape = catalog.types.get(type)?.shape;
  if (shape?.kind === "domain") {
    const operand = coerce(scope, value, { type: shape.base, typmod: shape.typmod });
    return { kind: "convert", type, operand, via: "relabel" };
  }
  if (value.kind === "constant" && value.text === null) return constant(type, null);
  if (type === RECORD) return value;
  if (!isConcrete(catalog, type)) return unknownValue(scope, type, "a polymorphic value", [value]);
  const base = baseOid(catalog, value.type);
  const operand: Expr = base === value.type ? value : { kind: "convert", type: base, operand: value, via: "relabel" };
  return withLength(scope, base === type ? operand : convert(scope, operand, type), typmod);
}

function convert(scope: Scope, operand: Expr, type: Oid): Expr {
  const { catalog, casts } = scope.context;
  const cast = casts.get(`${operand.type} ${type}`);
  if (cast?.method === "function") return castCall(scope, cast.routine, type, operand, -1);
  if (cast) return { kind: "convert", type, operand, via: cast.method === "binary" ? "relabel" : "io" };
  const [from, to] = [catalog.types.get(operand.type)?.shape, catalog.types.get(type)?.shape];
  if (to?.kind === "composite" && (operand.type === RECORD || from?.kind === "composite")) {
    return convertRow(scope, operand, type);
  }
  if (to?.kind === "enum" && operand.kind === "constant" && operand.type === TEXT) {
    if (to.labels.some((label) => label === operand.text)) return constant(type, operand.text);
  }
  const ofElements = from?.kind === "array" && to?.kind === "array" && casts.has(`${from.element} ${to.element}`);
  return { kind: "convert", type, operand, via: ofElements ? "elements" : "io" };
}

/** The fields of a row value. Null if they are unknown, or if selecting each would evaluate the row more than once. */
export function spreadRow(scope: Scope, row: Expr): readonly Expr[] | null {
  if (row.kind === "row") return row.fields;
  if (row.kind !== "variable" && row.kind !== "column" && row.kind !== "whole-row") return null;
  const declared = fieldsOf(scope.context.catalog, row.type)?.map(({ type }) => type);
  const types = declared ?? (row.kind === "variable" ? scope.recordFields?.(row.slot) : undefined);
  return types?.map((type, index) => field(row, index, type)) ?? null;
}

function convertRow(scope: Scope, row: Expr, type: Oid): Expr {
  const places = fieldPlaces(scope.context, type) ?? [];
  const fields = spreadRow(scope, row);
  if (fields?.length !== places.length) return unknownValue(scope, type, "a conversion between row types", [row]);
  return { kind: "row", type, fields: coerceEach(scope, fields, places) };
}

function withLength(scope: Scope, value: Expr, typmod: number): Expr {
  if (typmod === -1 || (value.kind === "constant" && value.text === null)) return value;
  const cast = scope.context.casts.get(`${value.type} ${value.type}`);
  if (!cast) return unknownValue(scope, value.type, "a length limit on an array", [value]);
  return castCall(scope, cast.routine, value.type, value, typmod);
}

function castCall(scope: Scope, routine: Oid, type: Oid, operand: Expr, typmod: number): Expr {
  const arity = scope.context.catalog.routines.get(routine)?.parameters.length ?? 1;
  const args = [operand, constant(INT4, String(typmod)), constant(BOOL, "f")].slice(0, arity);
  const collation = operand.type === TEXT ? DEFAULT_COLLATION : 0;
  return { kind: "call", type, routine, args, operator: null, cast: true, collation };
}

/** Coerces each value to its declared type. As in PL/pgSQL, missing values are NULL. */
export function coerceEach(scope: Scope, values: readonly Expr[], places: readonly Place[]): Expr[] {
  return places.map((place, index) => coerce(scope, values[index] ?? constant(place.type, null), place));
}

/**
 * Replaces a query's outputs. With `nested` the query becomes a subquery, so its outputs can be dropped or repeated.
 */
export function project(
  scope: Scope,
  query: Query,
  outputsFor: (outputs: readonly Expr[]) => readonly Expr[],
  nested = false,
): Query {
  if (query.kind === "select" && !nested) {
    const outputs = outputsFor(query.outputs);
    return { ...query, outputs, types: outputs.map(({ type }) => type) };
  }
  const source = scope.context.newSource();
  return select(outputsFor(columnsOf(source, query.types)), [{ kind: "query", source, query }]);
}

export function coerceQuery(scope: Scope, query: Query, places: readonly Place[]): Query {
  const fits = places.every(({ type, typmod }, index) => type === query.types[index] && typmod === -1);
  if (fits && places.length === query.types.length) return query;
  return project(scope, query, (outputs) => coerceEach(scope, outputs, places), query.types.length > places.length);
}
