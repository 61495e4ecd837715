import { baseOid } from "../../schema/catalog/lookup";
import type { Oid, Routine } from "../../schema/catalog/types";
import { field, isOutput, RECORD_OID } from "./build";
import { coerce, coerceEach, type DeclaredType, fieldTypes, withoutTypmod } from "./coerce";
import type { LoweringScope } from "./context";
import { Unsupported } from "./node-tree";
import type { Expr } from "./types";

/** The fields of each result. Null if it is a plain value, or a `record` whose fields the caller declares. */
export function resultFields(scope: LoweringScope, routine: Routine): DeclaredType[] | null {
  if (routine.returnType !== RECORD_OID) return fieldTypes(scope.context, routine.returnType);
  const outputs = routine.parameters.filter(isOutput);
  return outputs.length > 0 ? outputs.map(({ type }) => withoutTypmod(type)) : null;
}

/** A SQL function may give a composite result as its fields, or as one output that is the whole row. */
export function givesWholeRow(scope: LoweringScope, routine: Routine, types: readonly Oid[]): boolean {
  const [only] = types;
  if (only === undefined || types.length > 1) return false;
  const { catalog } = scope.context;
  return only === RECORD_OID || baseOid(catalog, only) === baseOid(catalog, routine.returnType);
}

/** The function's result, from the outputs of a SQL function's last statement. */
export function resultValue(scope: LoweringScope, routine: Routine, outputs: readonly Expr[]): Expr {
  const type = routine.returnType;
  const places = resultFields(scope, routine);
  const types = outputs.map((output) => output.type);
  const [first] = outputs;
  if (first && (givesWholeRow(scope, routine, types) || (!places && type !== RECORD_OID))) {
    return coerce(scope, first, withoutTypmod(type));
  }
  if (type !== RECORD_OID && !places) throw new Unsupported("a function that gives no result");
  return { kind: "row", type, fields: places ? coerceEach(scope, outputs, places) : outputs };
}

/** The outputs of `emit` for one result. A row `value` is repeated for each field, so it must have no effects. */
export function emitted(scope: LoweringScope, routine: Routine, value: Expr): readonly Expr[] {
  const places = resultFields(scope, routine);
  if (value.kind === "row" && (places || routine.returnType === RECORD_OID)) return value.fields;
  const types = places?.map(({ type }) => type) ?? (value.kind === "variable" && scope.recordFields?.(value.slot));
  if (types) return types.map((type, index) => field(value, index, type));
  if (routine.returnType === RECORD_OID) throw new Unsupported("a record of unknown shape");
  return [value];
}
