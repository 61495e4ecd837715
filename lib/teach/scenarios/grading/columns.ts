/** Which columns a rightful caller must be able to name. An answer may withhold the others by column grants. */

import type { Protection } from "../../../program/intent/types";
import type { Relation } from "../../../schema/catalog/types";
import type { Cell } from "../../../verify/checks/types";

export function protectionsOn({ intent, command }: Cell, column: number): Protection[] {
  return intent.protections.filter(
    ({ kind, columns }) => columns.includes(column) && (command === "update" || kind === "locked"),
  );
}

export function isKey({ uniqueKeys }: Relation, column: number): boolean {
  return uniqueKeys.some(({ primary, columns }) => primary && columns.includes(column));
}

/**
 * Excludes columns that the database fills in, keys and owner columns, and columns that the intent protects from
 * everyone.
 */
export function neededColumns(cell: Cell): number[] {
  const { table, command, intent } = cell;
  if (command === "delete") return [];
  return table.columns.flatMap((column, index) => {
    if (command === "select") return [index];
    const isStamp = column.default !== null && column.typeSql.startsWith("timestamp");
    const isTie =
      isKey(table, index) ||
      table.foreignKeys.some(({ columns }) => columns.includes(index)) ||
      (intent.ownership?.columns.includes(index) ?? false);
    const isSettled = isTie && (command === "update" || column.default !== null);
    const isProtected = protectionsOn(cell, index).some(({ unless }) => unless === null);
    return column.generated || column.identity || isStamp || isSettled || isProtected ? [] : [index];
  });
}
