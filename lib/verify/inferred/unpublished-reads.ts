/** Whether a view or a function that shows a row is how the app publishes it, or gives away what isn't published. */

import { ROW } from "../../program/ir/types";
import { columnsUsed, WHOLE_ROW } from "../../program/ir/walk";
import { columnKind } from "../../program/vocabulary/columns";
import { storageClass } from "../../program/vocabulary/structure";
import { namesPublishedState } from "../../program/vocabulary/values";
import { reachableCode } from "../../schema/catalog/auth-functions";
import type { Catalog, Relation } from "../../schema/catalog/types";
import type { Analysis, Counterexample } from "../checks/types";
import { columnOf } from "../encode/rows";
import type { EntryPoint } from "../routes/entry-points";
import { admissionsTo } from "./admission";
import type { Disjunct } from "./disjuncts";

/**
 * Whether the route may be showing the row because this column publishes it. Published rows are taken as meant, so every
 * attack needs the row's own flag to say that it isn't, whether or not the route looks at the flag.
 */
export function mayPickBy(catalog: Catalog, { cell, entry }: Counterexample, table: Relation, index: number): boolean {
  const kind = columnKind(catalog, table, index);
  if (kind !== "publishing" || table !== cell.table) return kind === "publishing" || kind === "approval";
  return !isPublishingFlag(catalog, table, index) && mayTest(catalog, entry, columnOf(table, index).name);
}

/** Whether the policies show strangers only published rows, and the route also shows an owner's other rows. */
export function ignoresPublishing(analysis: Analysis, { cell: { table, intent }, entry }: Counterexample): boolean {
  const { catalog } = analysis.schema;
  const isIgnored = ({ expr, sql }: Disjunct): boolean => {
    const columns = [...columnsUsed(expr, ROW)].filter((index) => index !== WHOLE_ROW);
    if (columns.some((index) => isPublishingFlag(catalog, table, index))) return true;
    const testsState = [...sql.matchAll(/'(\w+)'/g)].some(([, text = ""]) => namesPublishedState(text));
    const isUntested = (index: number): boolean => !mayTest(catalog, entry, columnOf(table, index).name);
    return testsState && columns.length > 0 && columns.every(isUntested);
  };
  const open = admissionsTo(analysis, table, "select").filter(({ admission }) => admission.kind === "open");
  const isGuarded = table.rlsEnabled && intent.ownership?.plain === true && open.length > 0;
  return isGuarded && open.every(({ disjunct }) => isIgnored(disjunct));
}

function isPublishingFlag(catalog: Catalog, table: Relation, index: number): boolean {
  const isFlag = ["boolean", "time"].includes(storageClass(catalog, columnOf(table, index)));
  return isFlag && columnKind(catalog, table, index) === "publishing";
}

/** A view's text lists all the columns that it shows, so only a function can be seen not to test one. */
function mayTest(catalog: Catalog, entry: EntryPoint, column: string): boolean {
  return entry.kind !== "call" || reachableCode(catalog, entry.routine).toLowerCase().includes(column.toLowerCase());
}
