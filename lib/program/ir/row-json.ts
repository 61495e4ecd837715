import type { Catalog, Oid } from "../../schema/catalog/types";
import {
  BOOL_OID,
  compositeFields,
  constantExpr,
  field,
  INT2_OID,
  INT4_OID,
  INT8_OID,
  isBuiltin,
  TEXT_OID,
  UUID_OID,
  VARCHAR_OID,
} from "./build";
import { coerce, opaqueExpr, withoutTypmod } from "./coerce";
import type { LoweringScope } from "./context";
import { directEffectsOf, isEmptySummary } from "./effect-summary";
import type { Call, Expr } from "./types";

const JSON_TYPE: Oid = 114;
/** The types whose values survive a cast to text and back. */
const ROUND_TRIP = [UUID_OID, INT2_OID, INT4_OID, INT8_OID];

/** `to_jsonb(row) ->> 'name'` as the field itself, which is how one trigger function serves many tables. */
export function fieldThroughJson(scope: LoweringScope, call: Call): Expr | null {
  const { catalog } = scope.context;
  const calls = (expr: Call, ...names: string[]): boolean =>
    names.some((name) => isBuiltin(catalog.routines.get(expr.routine), name));
  const [json, key] = call.args;
  if (!calls(call, "jsonb_object_field_text", "json_object_field_text") || key?.kind !== "constant") return null;
  const made = json?.kind === "convert" && json.operand.type === JSON_TYPE ? json.operand : json;
  const row = made?.kind === "call" && calls(made, "to_jsonb", "to_json", "row_to_json") ? made.args[0] : undefined;
  const fields = row && compositeFields(catalog, row.type);
  if (!row || !fields || !isEmptySummary(directEffectsOf(catalog, row))) return null;
  const index = fields.findIndex(({ name }) => name === key.text);
  const type = fields[index]?.type;
  if (type === undefined) return row.kind === "variable" ? constantExpr(TEXT_OID, null) : null;
  const value = field(row, index, type);
  if (isPlainEnum(catalog, type)) return { kind: "convert", type: TEXT_OID, operand: value, via: "io" };
  if ([TEXT_OID, VARCHAR_OID, BOOL_OID, ...ROUND_TRIP].includes(type))
    return coerce(scope, value, withoutTypmod(TEXT_OID));
  return opaqueExpr(scope, TEXT_OID, "a field as JSON prints it", [value]);
}

/** An I/O conversion. A round trip through text to the same type is simplified away. */
export function throughText(operand: Expr, type: Oid): Expr {
  const isUndone = operand.kind === "convert" && operand.via === "io" && operand.type === TEXT_OID;
  if (isUndone && operand.operand.type === type && ROUND_TRIP.includes(type)) return operand.operand;
  return { kind: "convert", type, operand, via: "io" };
}

/** Whether the type is an enum that `to_json` prints as its label, because no function could be its cast to json. */
export function isPlainEnum(catalog: Catalog, type: Oid): boolean {
  if (catalog.types.get(type)?.shape.kind !== "enum") return false;
  return ![...catalog.routines.values()].some(
    (one) => one.returnType === JSON_TYPE && one.parameters[0]?.type === type,
  );
}
