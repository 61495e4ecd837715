import { baseOid } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import {
  BOOL_OID,
  columnsOf,
  compositeFields,
  constantExpr,
  field,
  INT4_OID,
  isConcrete,
  RECORD_OID,
  selectQuery,
  TEXT_OID,
} from "./build";
import type { LoweringContext, LoweringScope } from "./context";
import { NOTHING } from "./effect-summary";
import type { Expr, Query } from "./types";

const DEFAULT_COLLATION: Oid = 100;

/** The declared type of a variable, a field or a result. */
export interface DeclaredType {
  readonly type: Oid;
  readonly typmod: number;
}

export const withoutTypmod = (type: Oid): DeclaredType => ({ type, typmod: -1 });

export function fieldTypes({ catalog, fieldTypmods }: LoweringContext, type: Oid): DeclaredType[] | null {
  const typmodOf = (number: number): number => fieldTypmods.get(`${baseOid(catalog, type)} ${number}`) ?? -1;
  return compositeFields(catalog, type)?.map(({ type, number }) => ({ type, typmod: typmodOf(number) })) ?? null;
}

/** An opaque value with no effects, which depends only on `inputs`. */
export function opaqueExpr(scope: LoweringScope, type: Oid, what: string, inputs: readonly Expr[] = []): Expr {
  return { kind: "opaque", type, gap: { what, location: scope.location, summary: NOTHING, inputs } };
}

/**
 * Assignment coercion, which Postgres resolves only when a function runs: an assignment cast if there is one, and
 * otherwise I/O conversion. A SQL function has no I/O fallback, so there this over-approximates an error.
 */
export function coerce(scope: LoweringScope, value: Expr, { type, typmod }: DeclaredType): Expr {
  const { catalog } = scope.context;
  if (value.type === type) return withLength(scope, value, typmod);
  const shape = catalog.types.get(type)?.shape;
  if (shape?.kind === "domain") {
    const operand = coerce(scope, value, { type: shape.base, typmod: shape.typmod });
    return { kind: "convert", type, operand, via: "relabel" };
  }
  if (value.kind === "constant" && value.text === null) return constantExpr(type, null);
  if (type === RECORD_OID) return value;
  if (!isConcrete(catalog, type)) return opaqueExpr(scope, type, "a polymorphic value", [value]);
  const base = baseOid(catalog, value.type);
  const operand: Expr = base === value.type ? value : { kind: "convert", type: base, operand: value, via: "relabel" };
  return withLength(scope, base === type ? operand : convert(scope, operand, type), typmod);
}

function convert(scope: LoweringScope, operand: Expr, type: Oid): Expr {
  const { catalog, casts } = scope.context;
  const cast = casts.get(`${operand.type} ${type}`);
  if (cast?.method === "function") return castCall(scope, cast.routine, type, operand, -1);
  if (cast) return { kind: "convert", type, operand, via: cast.method === "binary" ? "relabel" : "io" };
  const [from, to] = [catalog.types.get(operand.type)?.shape, catalog.types.get(type)?.shape];
  if (to?.kind === "composite" && (operand.type === RECORD_OID || from?.kind === "composite")) {
    return convertRow(scope, operand, type);
  }
  if (to?.kind === "enum" && operand.kind === "constant" && operand.type === TEXT_OID) {
    if (to.labels.some((label) => label === operand.text)) return constantExpr(type, operand.text);
  }
  const ofElements = from?.kind === "array" && to?.kind === "array" && casts.has(`${from.element} ${to.element}`);
  return { kind: "convert", type, operand, via: ofElements ? "elements" : "io" };
}

/** The fields of a row value. Null if they are unknown, or if selecting each would evaluate the row more than once. */
export function spreadRow(scope: LoweringScope, row: Expr): readonly Expr[] | null {
  if (row.kind === "row") return row.fields;
  if (row.kind !== "variable" && row.kind !== "column" && row.kind !== "whole-row") return null;
  const declared = compositeFields(scope.context.catalog, row.type)?.map(({ type }) => type);
  const types = declared ?? (row.kind === "variable" ? scope.recordFields?.(row.slot) : undefined);
  return types?.map((type, index) => field(row, index, type)) ?? null;
}

function convertRow(scope: LoweringScope, row: Expr, type: Oid): Expr {
  const places = fieldTypes(scope.context, type) ?? [];
  const fields = spreadRow(scope, row);
  if (fields?.length !== places.length) return opaqueExpr(scope, type, "a conversion between row types", [row]);
  return { kind: "row", type, fields: coerceEach(scope, fields, places) };
}

function withLength(scope: LoweringScope, value: Expr, typmod: number): Expr {
  if (typmod === -1 || (value.kind === "constant" && value.text === null)) return value;
  const cast = scope.context.casts.get(`${value.type} ${value.type}`);
  if (!cast) return opaqueExpr(scope, value.type, "a length limit on an array", [value]);
  return castCall(scope, cast.routine, value.type, value, typmod);
}

function castCall(scope: LoweringScope, routine: Oid, type: Oid, operand: Expr, typmod: number): Expr {
  const arity = scope.context.catalog.routines.get(routine)?.parameters.length ?? 1;
  const args = [operand, constantExpr(INT4_OID, String(typmod)), constantExpr(BOOL_OID, "f")].slice(0, arity);
  const collation = operand.type === TEXT_OID ? DEFAULT_COLLATION : 0;
  return { kind: "call", type, routine, args, operator: null, cast: true, collation };
}

/** Coerces each value to its declared type. As in PL/pgSQL, missing values are NULL. */
export function coerceEach(scope: LoweringScope, values: readonly Expr[], places: readonly DeclaredType[]): Expr[] {
  return places.map((place, index) => coerce(scope, values[index] ?? constantExpr(place.type, null), place));
}

/**
 * Replaces a query's outputs. With `nested` the query becomes a subquery, so its outputs can be dropped or repeated.
 */
export function projectQuery(
  scope: LoweringScope,
  query: Query,
  outputsFor: (outputs: readonly Expr[]) => readonly Expr[],
  nested = false,
): Query {
  if (query.kind === "select" && !nested) {
    const outputs = outputsFor(query.outputs);
    return { ...query, outputs, types: outputs.map(({ type }) => type) };
  }
  const source = scope.context.newSource();
  return selectQuery(outputsFor(columnsOf(source, query.types)), [{ kind: "query", source, query }]);
}

export function coerceQuery(scope: LoweringScope, query: Query, places: readonly DeclaredType[]): Query {
  const fits = places.every(({ type, typmod }, index) => type === query.types[index] && typmod === -1);
  if (fits && places.length === query.types.length) return query;
  return projectQuery(
    scope,
    query,
    (outputs) => coerceEach(scope, outputs, places),
    query.types.length > places.length,
  );
}
