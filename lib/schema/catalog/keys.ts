/** Names that tell objects apart in any load of a schema. */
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

/** Names a relation or a routine in any load of the schema, which its id doesn't. */
export function keyOf(catalog: Catalog, object: Relation | Routine): string {
  return "parameters" in object ? signatureOf(catalog, object) : qualifiedName(object);
}
