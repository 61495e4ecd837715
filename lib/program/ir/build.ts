import { baseOid } from "../../schema/catalog/lookup";
import type { Catalog, Oid, Parameter, Routine } from "../../schema/catalog/types";
import type { Expr, From, Query, Select, SourceId, Statement, Target } from "./types";

export const BOOL: Oid = 16;
export const NAME: Oid = 19;
export const INT8: Oid = 20;
export const INT2: Oid = 21;
export const INT4: Oid = 23;
export const TEXT: Oid = 25;
export const OID: Oid = 26;
export const TEXT_ARRAY: Oid = 1009;
export const BPCHAR: Oid = 1042;
export const VARCHAR: Oid = 1043;
export const RECORD: Oid = 2249;
export const ANY: Oid = 2276;
export const VOID: Oid = 2278;
export const UUID: Oid = 2950;
export const JSONB: Oid = 3802;

export const constant = (type: Oid, text: string | null): Expr => ({ kind: "constant", type, text });
export const not = (operand: Expr): Expr => ({ kind: "not", type: BOOL, operand });
export const and = (...operands: Expr[]): Expr => ({ kind: "and", type: BOOL, operands });
export const or = (...operands: Expr[]): Expr => ({ kind: "or", type: BOOL, operands });
export const is = (operand: Expr, test: "null" | "true" | "false"): Expr => ({ kind: "is", type: BOOL, operand, test });

export type Storage = Expr & { readonly kind: "variable" };
export const whole = ({ slot }: Storage): Target => ({ slot, field: null });
export const assign = (variable: Storage, value: Expr): Statement => ({
  kind: "assign",
  target: whole(variable),
  value,
});

export function field(record: Expr, index: number, type: Oid): Expr {
  if (record.kind === "whole-row") return { kind: "column", type, source: record.source, index };
  return { kind: "field", type, record, index };
}

export function columnsOf(source: SourceId, types: readonly Oid[]): Expr[] {
  return types.map((type, index) => ({ kind: "column", type, source, index }));
}

export function select(outputs: readonly Expr[], from: readonly From[] = []): Select {
  const types = outputs.map((output) => output.type);
  return { kind: "select", types, from, where: null, grouping: null, outputs, orderBy: [], keeps: "all" };
}

/** The output of `select <expression>`, or null if the query does any more than that. */
export function loneOutput(query: Query): Expr | null {
  if (query.kind !== "select" || query.outputs.length !== 1 || query.keeps !== "all") return null;
  if (query.from.length > 0 || query.where || query.grouping || query.orderBy.length > 0) return null;
  return query.outputs[0] ?? null;
}

export interface Field {
  readonly name: string;
  readonly number: number;
  readonly type: Oid;
}

/** The fields of a composite type, or of a domain over one. */
export function fieldsOf(catalog: Catalog, type: Oid): readonly Field[] | null {
  const shape = catalog.types.get(baseOid(catalog, type))?.shape;
  return shape?.kind === "composite" ? shape.fields : null;
}

export const isRowType = (catalog: Catalog, type: Oid): boolean => type === RECORD || fieldsOf(catalog, type) !== null;

/** Whether the type is not a pseudo-type, so that a column or a variable can be declared with it. */
export function isConcrete(catalog: Catalog, type: Oid): boolean {
  const shape = catalog.types.get(type)?.shape;
  if (shape?.kind === "array") return isConcrete(catalog, shape.element);
  return shape !== undefined && shape.kind !== "pseudo";
}

export const isInput = ({ mode }: Parameter): boolean => mode !== "out" && mode !== "table";
export const isOutput = ({ mode }: Parameter): boolean => mode !== "in" && mode !== "variadic";

export const isBuiltin = (routine: Routine | undefined, name: string): boolean =>
  routine?.schema === "pg_catalog" && routine.origin === "system" && routine.name === name;
