import { baseOid } from "../../schema/catalog/lookup";
import type { Oid, Routine } from "../../schema/catalog/types";
import { field, isOutput, RECORD } from "./build";
import { coerce, coerceEach, fieldPlaces, type Place, plain } from "./coerce";
import type { Scope } from "./context";
import { Unsupported } from "./node-tree";
import type { Expr } from "./types";

/** The fields of each result. Null if it is a plain value, or a `record` whose fields the caller declares. */
export function resultFields(scope: Scope, routine: Routine): Place[] | null {
  if (routine.returnType !== RECORD) return fieldPlaces(scope.context, routine.returnType);
  const outputs = routine.parameters.filter(isOutput);
  return outputs.length > 0 ? outputs.map(({ type }) => plain(type)) : null;
}

/** A SQL function may give a composite result as its fields, or as one output that is the whole row. */
export function givesWholeRow(scope: Scope, routine: Routine, types: readonly Oid[]): boolean {
  const [only] = types;
  if (only === undefined || types.length > 1) return false;
  const { catalog } = scope.context;
  return only === RECORD || baseOid(catalog, only) === baseOid(catalog, routine.returnType);
}

/** The function's result, from the outputs of a SQL function's last statement. */
export function resultValue(scope: Scope, routine: Routine, outputs: readonly Expr[]): Expr {
  const type = routine.returnType;
  const places = resultFields(scope, routine);
  const types = outputs.map((output) => output.type);
  const [first] = outputs;
  if (first && (givesWholeRow(scope, routine, types) || (!places && type !== RECORD))) {
    return coerce(scope, first, plain(type));
  }
  if (type !== RECORD && !places) throw new Unsupported("a function that gives no result");
  return { kind: "row", type, fields: places ? coerceEach(scope, outputs, places) : outputs };
}

/** The outputs of `emit` for one result. A row `value` is repeated for each field, so it must have no effects. */
export function emitted(scope: Scope, routine: Routine, value: Expr): readonly Expr[] {
  const places = resultFields(scope, routine);
  if (value.kind === "row" && (places || routine.returnType === RECORD)) return value.fields;
  const types = places?.map(({ type }) => type) ?? (value.kind === "variable" && scope.recordFields?.(value.slot));
  if (types) return types.map((type, index) => field(value, index, type));
  if (routine.returnType === RECORD) throw new Unsupported("a record of unknown shape");
  return [value];
}
