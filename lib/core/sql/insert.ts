import { qualifiedName, quoteIdent } from "./quote";

export interface InsertOptions {
  /** Needed to give a value to a column that is `generated always as identity`. */
  readonly overridesIdentity?: boolean;
  readonly skipsConflicts?: boolean;
  /** Puts each row, and the conflict clause, on a line of its own. */
  readonly isMultiline?: boolean;
}

/** Each row holds one SQL expression for each of `columns`. With no columns, it inserts one row of defaults. */
export function insertSql(
  table: { readonly schema: string; readonly name: string },
  columns: readonly string[],
  rows: readonly (readonly string[])[],
  { overridesIdentity = false, skipsConflicts = false, isMultiline = false }: InsertOptions = {},
): string {
  const gap = isMultiline ? "\n  " : " ";
  const overriding = overridesIdentity ? " overriding system value" : "";
  const tuples = rows.map((row) => `${gap}(${row.join(", ")})`).join(",");
  const values =
    columns.length > 0 ? `(${columns.map(quoteIdent).join(", ")})${overriding} values${tuples}` : "default values";
  return `insert into ${qualifiedName(table)} ${values}${skipsConflicts ? `${gap}on conflict do nothing` : ""}`;
}
