/** Keys that identify objects across separate loads of a schema. */
import { qualifiedName } from "../../core/sql/quote";
import { typeOf } from "./lookup";
import type { Catalog, Oid, Relation, Routine } from "./types";

export function typeSql(catalog: Catalog, type: Oid): string {
  return typeOf(catalog, type).sql.replace(/^pg_catalog\.(?=\w+(\[\])?$)/, "");
}

export function signatureOf(catalog: Catalog, routine: Routine): string {
  const types = routine.parameters
    .filter(({ mode }) => mode !== "out" && mode !== "table")
    .map(({ type }) => typeSql(catalog, type));
  return `${qualifiedName(routine)}(${types.join(", ")})`;
}

/** Identifies a relation or routine across loads. Its oid differs from load to load. */
export function keyOf(catalog: Catalog, object: Relation | Routine): string {
  return "parameters" in object ? signatureOf(catalog, object) : qualifiedName(object);
}
