/**
 * A function that sets a column to a value of its own is mostly how the app means it to be set. A bare grant is the
 * exception: it makes its caller an admin, or marks their row paid or approved, and neither checks nor changes any other
 * table.
 */

import { columnKind } from "../../program/vocabulary/columns";
import { parseName } from "../../program/vocabulary/name";
import { namesPowerfulRole } from "../../program/vocabulary/values";
import type { Relation } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { Analysis } from "../checks/types";
import type { EntryPoint } from "../routes/entry-points";
import { decidesAccess } from "./column-uses";

export function isBareGrant(
  analysis: Analysis,
  { effects }: EntryPoint,
  table: Relation,
  column: number,
  value: Term,
): boolean {
  const kind = columnKind(analysis.schema.catalog, table, column);
  const isAlone = [...effects.reads, ...effects.writes.keys()].every((oid) => oid === table.oid);
  // A column that a policy reads is judged by the access that it gives, as an escalation.
  if (!isAlone || kind === "score" || kind === "workflow" || decidesAccess(analysis, table, column)) return false;
  if (value.kind !== "constant") return value === TRUE;
  return kind === "privilege" ? namesPowerfulRole(value.text) : parseName(value.text).is("approved", "paid", "premium");
}
