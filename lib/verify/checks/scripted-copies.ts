/** A copy that a migration or a scheduled statement makes is no step that a replay could take, so it withholds the proof. */

import { ROW } from "../../program/ir/types";
import { columnsUsed } from "../../program/ir/walk";
import { columnKind } from "../../program/vocabulary/columns";
import { parseName } from "../../program/vocabulary/name";
import { nameOf } from "../../schema/catalog/display-names";
import { relationOf } from "../../schema/catalog/lookup";
import { canUseSchema, permittedColumns } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import { tablesBehindPolicies } from "../encode/gained-access";
import { passesPolicies } from "../encode/policies";
import { anyRow, columnOf, someStoredRow } from "../encode/rows";
import { callerScope } from "../encode/scope";
import { NO_OWN_ROWS, strangerMaySatisfy } from "../inferred/stranger";
import type { CellVerifier } from "./cell-verifier";
import { newContext } from "./condition";
import { permits } from "./rule";
import type { Analysis, Cell } from "./types";

export function checkScriptedCopies(verifier: CellVerifier, { table, intent, command }: Cell): void {
  const { analysis } = verifier;
  const { catalog } = analysis.schema;
  const copies = catalog.scriptedCopies?.filter(({ source }) => source === table.oid) ?? [];
  if (command !== "select" || verifier.isPastProof || copies.length === 0) return;
  const isData = (index: number): boolean => {
    const column = columnOf(table, index);
    return column.name !== "id" && !parseName(column.name).isKey && columnKind(catalog, table, index) !== "timestamp";
  };
  const isHidden = (index: number): boolean =>
    isData(index) && !intent.visible.some(({ columns }) => columns.includes(index));
  const ruled = columnsUsed(intent.rules.select.expr, ROW);
  const denied = analysis.intent.callers.roles.filter((role) => {
    const context = newContext(analysis, role, []);
    return permits(context, intent.rules.select, anyRow(context, table)) !== TRUE;
  });
  for (const { target: oid, stored, tested, location } of copies) {
    const target = relationOf(catalog, oid);
    // A filter on a flag that the rule reads picks the published rows, and a policy that consults the row guards its copy.
    if (!stored.some(isHidden) || tested.some((index) => ruled.has(index) && isData(index))) continue;
    if (target.view || [...tablesBehindPolicies(analysis.schema, target)].includes(table)) continue;
    if (!denied.some((role) => isReadByStrangers(analysis, target, role))) continue;
    const explanation = `A migration, or a job that it schedules, copies this table's values to ${nameOf(target)}, which strangers can read. Protect that table or drop it, or list the copied columns under \`visible\`.`;
    const opaque = { what: "a copy by a migration", location, routine: null, explanation };
    verifier.undecided.push({ path: null, cause: { kind: "opaque", opaque } });
    return;
  }
}

function isReadByStrangers(analysis: Analysis, table: Relation, role: string): boolean {
  const { catalog } = analysis.schema;
  if (!canUseSchema(catalog, role, table.schema) || permittedColumns(catalog, role, table, "select").length === 0)
    return false;
  return strangerMaySatisfy(() => {
    const context = newContext(analysis, role, []);
    const { row, present } = someStoredRow(context, table, "copy");
    const isShown = passesPolicies(table, "select", "using", row, callerScope(context));
    return { context, formula: context.terms.and(present, isShown) };
  }, NO_OWN_ROWS);
}
