/** Phrases that remedies share. `givesUp` sentences put code in backticks, and titles have no markup. */

import { code, listed } from "../../../core/words";
import type { Relation } from "../../../schema/catalog/types";
import type { Analysis } from "../../../verify/checks/types";
import { columnOf } from "../../../verify/encode/rows";

/** Who keeps the access that callers lose. */
export function serverStillCan({ schema }: Analysis): string {
  return schema.platform === "supabase"
    ? "Server code with the service key still can."
    : "Roles that are not callers still can.";
}

export function columnNamesAt(table: Relation, columns: readonly number[]): string[] {
  return columns.map((index) => columnOf(table, index).name);
}

export function columnsInCode(table: Relation, columns: readonly number[]): string {
  return listed(columnNamesAt(table, columns).map(code));
}
