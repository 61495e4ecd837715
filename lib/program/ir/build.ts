import { baseOid } from "../../schema/catalog/lookup";
import type { Catalog, Oid, Parameter, Routine } from "../../schema/catalog/types";
import type { AssignTarget, Expr, From, Query, Select, SourceId, Statement } from "./types";

export const BOOL_OID: Oid = 16;
export const NAME_OID: Oid = 19;
export const INT8_OID: Oid = 20;
export const INT2_OID: Oid = 21;
export const INT4_OID: Oid = 23;
export const TEXT_OID: Oid = 25;
export const OID_OID: Oid = 26;
export const TEXT_ARRAY_OID: Oid = 1009;
export const BPCHAR_OID: Oid = 1042;
export const VARCHAR_OID: Oid = 1043;
export const RECORD_OID: Oid = 2249;
export const ANY_OID: Oid = 2276;
export const VOID_OID: Oid = 2278;
export const UUID_OID: Oid = 2950;
export const JSONB_OID: Oid = 3802;

export const constantExpr = (type: Oid, text: string | null): Expr => ({ kind: "constant", type, text });
export const not = (operand: Expr): Expr => ({ kind: "not", type: BOOL_OID, operand });
export const and = (...operands: Expr[]): Expr => ({ kind: "and", type: BOOL_OID, operands });
export const or = (...operands: Expr[]): Expr => ({ kind: "or", type: BOOL_OID, operands });
export const is = (operand: Expr, test: "null" | "true" | "false"): Expr => ({
  kind: "is",
  type: BOOL_OID,
  operand,
  test,
});

export type VariableRef = Expr & { readonly kind: "variable" };
export const targetOfVariable = ({ slot }: VariableRef): AssignTarget => ({ slot, field: null });
export const assign = (variable: VariableRef, value: Expr): Statement => ({
  kind: "assign",
  target: targetOfVariable(variable),
  value,
});

export function field(record: Expr, index: number, type: Oid): Expr {
  if (record.kind === "whole-row") return { kind: "column", type, source: record.source, index };
  return { kind: "field", type, record, index };
}

export function columnsOf(source: SourceId, types: readonly Oid[]): Expr[] {
  return types.map((type, index) => ({ kind: "column", type, source, index }));
}

export function selectQuery(outputs: readonly Expr[], from: readonly From[] = []): Select {
  const types = outputs.map((output) => output.type);
  return { kind: "select", types, from, where: null, grouping: null, outputs, orderBy: [], keeps: "all" };
}

/** The output of `select <expression>`, or null if the query does any more than that. */
export function loneOutput(query: Query): Expr | null {
  if (query.kind !== "select" || query.outputs.length !== 1 || query.keeps !== "all") return null;
  if (query.from.length > 0 || query.where || query.grouping || query.orderBy.length > 0) return null;
  return query.outputs[0] ?? null;
}

export interface CompositeField {
  readonly name: string;
  readonly number: number;
  readonly type: Oid;
}

/** The fields of a composite type, or of a domain over one. */
export function compositeFields(catalog: Catalog, type: Oid): readonly CompositeField[] | null {
  const shape = catalog.types.get(baseOid(catalog, type))?.shape;
  return shape?.kind === "composite" ? shape.fields : null;
}

export const isRowType = (catalog: Catalog, type: Oid): boolean =>
  type === RECORD_OID || compositeFields(catalog, type) !== null;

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
