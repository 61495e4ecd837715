/** The writes of functions and triggers to other people's rows that ordinary apps are built on. */

import type { Assignment, Write } from "../../program/ir/types";
import { childrenOf, columnsUsed, visitExprs } from "../../program/ir/walk";
import { columnKind } from "../../program/vocabulary/columns";
import { type Name, parseName } from "../../program/vocabulary/name";
import { storageClass } from "../../program/vocabulary/structure";
import { tableKind } from "../../program/vocabulary/tables";
import { TRUE } from "../../smt/factory";
import { storesInput } from "../checks/blame";
import type { CellCondition } from "../checks/condition";
import type { Cell } from "../checks/types";
import type { Alternative } from "../checks/violations";
import type { EncodingContext } from "../encode/context";
import type { RowEffect } from "../encode/execution";
import { comesFromColumn, hasOnlyOrigin, hasOrigin } from "../encode/origins";
import { columnOf } from "../encode/rows";
import { familyOf } from "../encode/types";
import { same } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import { inputParameters } from "../routes/step";
import { onlyIf } from "./pursue";
import type { AssumedKind } from "./types";

/** A write split in two: the `kind` of effect that is taken as meant, such as a counter, and the `rest` to be checked. */
export interface Exempted {
  readonly rest: Alternative | null;
  readonly kind: AssumedKind | null;
}

export function withoutOrdinaryEffects(alternative: Alternative, { context, action, cell }: CellCondition): Exempted {
  const { effect } = alternative;
  const { entry } = action;
  const { catalog, terms } = context;
  const whole = { rest: alternative, kind: null };
  if (!effect || effect.cause === "cascade" || (effect.cause === "statement" && entry.kind === "statement"))
    return whole;
  // What opaque code does is never taken as meant.
  if (!effect.statement) return whole;
  const kind = tableKind(catalog, cell.table);
  const isByTrigger = effect.cause === "trigger";
  if (kind === "cache" && (isByTrigger || !storesContent(context, effect))) return { rest: null, kind: "side-effect" };
  if (cell.command === "insert") {
    const isRecord = kind === "log" || (kind === "notification" && !sendsText(context, effect));
    return isByTrigger || isRecord || !storesInput(context, alternative) ? { rest: null, kind: "side-effect" } : whole;
  }
  if (isHousekeeping(context, effect, effect.statement, entry)) return { rest: null, kind: "housekeeping" };
  const [old, row] = [effect.old, effect.new];
  if (!old || !row) return whole;
  const changed = [...cell.table.columns.keys()].filter(
    (index) => same(context, old.get(index), row.get(index)) !== TRUE,
  );
  const significant = changed.filter((index) => {
    const { term } = row.get(index);
    const column = columnKind(catalog, cell.table, index);
    if (columnOf(cell.table, index).generated) return false;
    if (hasOrigin(context, term, "input")) return !(isByTrigger && (column === "counter" || column === "timestamp"));
    if (cell.intent.ownership?.columns.includes(index) && hasOrigin(context, term, "session")) return true;
    const isGate = column === "privilege" || column === "entitlement" || column === "payment" || column === "approval";
    const storage = storageClass(catalog, columnOf(cell.table, index));
    const name = parseName(columnOf(cell.table, index).name);
    const isWorth = column !== "counter" && (column === "score" || name.mentions("price", "amount", "balance"));
    const isCounted = !isWorth && !isUsersMeter(cell, effect, name);
    const how = computationOf(context, effect, index);
    const isTally = storage === "number" && !name.isKey && (how === "queried" || (how === "stepped" && isCounted));
    const isStamp = column === "timestamp" || (storage === "time" && name.words.includes("last"));
    return isByTrigger ? column === "privilege" : isGate || !(isTally || isStamp);
  });
  const changes = terms.or(...significant.map((index) => terms.not(same(context, old.get(index), row.get(index)))));
  const rest = { ...onlyIf(context, alternative, changes), significant };
  return { rest, kind: significant.length > 0 ? null : isByTrigger ? "side-effect" : "counter" };
}

/** A count of what a user or a tenant has used or done, and not of what others did to their row, such as its views. */
function isUsersMeter({ table, intent: { ownership } }: Cell, { statement }: RowEffect, column: Name): boolean {
  if (!ownership?.plain || !statement || column.mentions("tally")) return false;
  if (column.mentions("usage")) return true;
  const picksBy =
    statement.kind === "insert"
      ? table.uniqueKeys.filter(({ oid }) => statement.onConflict?.keys?.includes(oid)).flatMap((key) => key.columns)
      : [...columnsUsed(statement.where ?? [], statement.source)];
  return ownership.identity === "uid" && ownership.columns.some((owner) => picksBy.includes(owner));
}

/** How a write arrives at a column's value: from its old one, or as a total does, so that repeating it changes nothing. */
function computationOf(
  context: EncodingContext,
  { statement, table, new: row }: RowEffect,
  column: number,
): "stepped" | "queried" | null {
  const assignments =
    statement?.kind === "update"
      ? statement.assignments
      : statement?.kind === "insert"
        ? statement.onConflict?.update?.assignments
        : [];
  const value = assignments?.find((each) => each.column === column)?.value;
  let [isQueried, isStepped] = [false, false];
  if (value)
    visitExprs(value, (expr) => {
      isQueried ||= "query" in expr || expr.kind === "variable";
      isStepped ||= expr.kind === "column" && expr.source === statement?.source && expr.index === column;
    });
  // A variable may hold the old value, as in `select n into seen …; update … set n = seen + 1`.
  isStepped ||= isQueried && row !== null && comesFromColumn(context, row.get(column).term, table, column);
  return isStepped ? "stepped" : isQueried ? "queried" : null;
}

function sendsText(context: EncodingContext, { table, new: row }: RowEffect): boolean {
  return table.columns.some(
    (column, index) =>
      storageClass(context.catalog, column) === "text" &&
      row !== null &&
      hasOrigin(context, row.get(index).term, "input"),
  );
}

/** Whether a write stores a document of the caller's choice, and not only the keys of what it has computed. */
function storesContent(context: EncodingContext, { table, new: row }: RowEffect): boolean {
  return table.columns.some(
    ({ type }, index) =>
      familyOf(context.catalog, type) === "json" &&
      row !== null &&
      hasOnlyOrigin(context, row.get(index).term, "input"),
  );
}

/** The clock or a missing parent decides which rows it reaches, and the caller has no say in that or in what is stored. */
function isHousekeeping(context: EncodingContext, { new: row }: RowEffect, write: Write, entry: EntryPoint): boolean {
  const { catalog } = context;
  if (write.kind === "insert" || !write.where) return false;
  const isCallers = ({ column }: Assignment): boolean =>
    (["input", "session"] as const).some((origin) => row && hasOrigin(context, row.get(column).term, origin));
  if (write.kind === "update" && write.assignments.some(isCallers)) return false;
  const takesInput = entry.kind === "call" && inputParameters(entry.routine).length > 0;
  let [isUnattended, isAimed] = [false, false];
  visitExprs(write.where, (expr) => {
    const name =
      expr.kind === "keyword" ? expr.name : expr.kind === "call" ? catalog.routines.get(expr.routine)?.name : "";
    const isTime = "type" in expr && /^(timestamp(tz)?|date)$/.test(catalog.types.get(expr.type)?.name ?? "");
    isUnattended ||=
      /^(now|current_(date|timestamp)|clock_timestamp)$/.test(name ?? "") || (expr.kind === "variable" && isTime);
    isUnattended ||= expr.kind === "not" && childrenOf(expr).some((part) => "query" in part);
    // In a trigger, NEW and OLD are the row that the caller has picked.
    isAimed ||= (expr.kind === "variable" && takesInput) || (expr.kind === "field" && entry.kind === "statement");
  });
  return isUnattended && !isAimed;
}
