/** What a reader of a table's columns gets. */

import type { Witness } from "../../core/types";
import type { ColumnKind } from "../../program/vocabulary/columns";
import { columnKind } from "../../program/vocabulary/columns";
import { parseName } from "../../program/vocabulary/name";
import { storageClass, subjectOf } from "../../program/vocabulary/structure";
import { idleRevokesOn, permittedColumns } from "../../schema/catalog/privileges";
import type { Catalog, Column, Relation } from "../../schema/catalog/types";
import type { Counterexample } from "../checks/types";
import type { AnalyzedSchema } from "../encode/context";
import { columnOf } from "../encode/rows";
import { looksSecret } from "../encode/secrets";
import { familyOf } from "../encode/types";
import { isDirect } from "../routes/entry-points";

function columnsWhere(table: Relation, test: (index: number) => boolean): number[] {
  return [...table.columns.keys()].filter(test);
}

/** Secrets first, then personal data, and then the columns that a REVOKE was meant to hide. */
export function sensitiveColumns(catalog: Catalog, table: Relation): number[] {
  const named = (["secret", "personal"] as const).flatMap((kind) =>
    columnsWhere(table, (index) => columnKind(catalog, table, index) === kind),
  );
  return [...new Set([...named, ...idleRevokesOn(catalog, table, "select").map(({ column }) => column)])];
}

/** The ids and roles, which a helper may map to one another. */
export function identifierColumns(catalog: Catalog, table: Relation): number[] {
  return columnsWhere(table, (index) => {
    const column = columnOf(table, index);
    const kind = columnKind(catalog, table, index);
    const isKey =
      table.foreignKeys.some(({ columns }) => columns.includes(index)) ||
      table.uniqueKeys.some(({ primary, columns }) => primary && columns.includes(index)) ||
      parseName(column.name).isKey ||
      ["uuid", "boolean"].includes(storageClass(catalog, column));
    // A JSON document of claims holds more than a role, and a link's token grants more than an id.
    if (familyOf(catalog, column.type) === "json" || looksSecret(column)) return false;
    return kind === "privilege" || (isKey && kind !== "secret" && kind !== "personal");
  });
}

/** The columns that are neither ids, version numbers nor what a public profile shows. */
export function substantiveColumns(catalog: Catalog, table: Relation): number[] {
  const identifiers = identifierColumns(catalog, table);
  const shown: readonly (ColumnKind | null)[] = ["display", "timestamp", "counter", "publishing"];
  const isOrdinal = (column: Column): boolean => {
    const name = parseName(column.name);
    return (
      storageClass(catalog, column) === "number" && name.mentions("ordinal") && name.consistsOf("ordinal", "count")
    );
  };
  return columnsWhere(
    table,
    (index) =>
      !identifiers.includes(index) &&
      !shown.includes(columnKind(catalog, table, index)) &&
      !isOrdinal(columnOf(table, index)),
  );
}

/**
 * The flag that marks a row as private, if it is set in this one. A private group, profile or event may still be listed,
 * since the flag then guards what is in it.
 */
export function privacyFlagIn(catalog: Catalog, table: Relation, row: Witness["row"]): string | undefined {
  if (subjectOf(table).mayHaveHead("group", "employer", "user", "profile", "offering", "business")) return undefined;
  return table.columns.find(
    (column, index) =>
      columnKind(catalog, table, index) === "publishing" &&
      parseName(column.name).mayHaveHead("private") &&
      /^t(rue)?$/.test(row[column.name] ?? ""),
  )?.name;
}

/** The columns whose values a replayed read gave to the caller. */
export function exposedColumns(
  schema: AnalyzedSchema,
  { cell, entry, role, witness, flow, leakedColumns }: Counterexample,
): number[] {
  const { table, intent } = cell;
  if (entry.kind === "download") return [];
  if (leakedColumns.length > 0)
    return columnsWhere(table, (index) => leakedColumns.includes(columnOf(table, index).name));
  if (!flow && entry.kind === "statement" && isDirect(schema, entry, table, "select")) {
    const names = permittedColumns(schema.catalog, role, entry.relation, "select").map(
      (index) => columnOf(entry.relation, index).name,
    );
    const declared = intent.visible.filter(({ to }) => to.sql === "true").flatMap(({ columns }) => columns);
    return columnsWhere(table, (index) => names.includes(columnOf(table, index).name) && !declared.includes(index));
  }
  const answers = witness.returned.rows.flatMap((row) => Object.entries(row));
  return columnsWhere(table, (index) => {
    const { name } = columnOf(table, index);
    const value = witness.row[name];
    // A short value, such as a digit, turns up by chance.
    return (
      typeof value === "string" &&
      answers.some(([key, text]) => (value.length > 3 ? text?.includes(value) : key === name && text === value))
    );
  });
}
