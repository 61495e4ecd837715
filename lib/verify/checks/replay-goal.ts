import { must } from "../../core/unreachable";
import { FALSE } from "../../smt/factory";
import { usesSummary } from "../encode/aggregates";
import { columnOf } from "../encode/rows";
import { same } from "../encode/value";
import { sensitiveColumns } from "../inferred/sensitivity";
import { type Concretizer, concreteSql } from "../replay/concretizer";
import type { ReplayGoal } from "../replay/judge";
import type { SeedRow } from "../replay/seed";
import type { ReplaySession } from "../replay/session";
import { type AttackStep, downloadStep, filterFor, readStep } from "../replay/steps";
import type { CellCondition } from "./condition";
import { revealingSteps } from "./revealing-steps";
import { permits } from "./rule";
import type { Alternative } from "./violations";

interface Parts {
  readonly caller: ReplaySession;
  readonly setup: readonly AttackStep[];
  readonly target: SeedRow | null;
  readonly isDerived?: boolean;
  /** Takes every `visible` condition as TRUE, so that only the columns which none of them lists count. */
  readonly isAllVisible?: boolean;
  readonly step: () => Promise<AttackStep>;
}

/** The statements of an attack, and what Postgres must find that they did. */
export async function replayGoalOf(
  { context, cell, action, isLockout }: CellCondition,
  alternative: Alternative,
  values: Concretizer,
  { caller, setup, target, isDerived, isAllVisible, step }: Parts,
): Promise<ReplayGoal> {
  const { table, command, intent } = cell;
  const { violation } = alternative;
  const { entry } = action;
  const shared = { table, caller, setup };
  if (isLockout) {
    const rule = intent.rules[command];
    const refused =
      command === "select"
        ? readStep(values, entry, table, target, target && seededColumns(target), true)
        : await step();
    const goal: ReplayGoal["goal"] =
      command === "select"
        ? { kind: "read", columns: refused.columns }
        : command === "update"
          ? { kind: command, judged: "both", column: null }
          : command === "insert"
            ? { kind: command, column: null }
            : { kind: command };
    return {
      ...shared,
      steps: [refused],
      denied: [{ ...rule, sql: `(${rule.sql}) is not true` }],
      goal,
      isRefused: true,
    };
  }
  if (command !== "select") {
    const column = violation.kind === "protected" ? violation.column : (changedColumns(values, alternative)[0] ?? null);
    const denied =
      violation.kind === "protected"
        ? violation.protection.unless
          ? [violation.protection.unless]
          : []
        : [intent.rules[command]];
    const steps = [await step()];
    const stored =
      violation.kind !== "protected" || column === null || !steps[0]?.columns.includes(columnOf(table, column).name)
        ? undefined
        : await sentValue(values, alternative, column);
    const goal =
      command === "update"
        ? ({ kind: command, judged: violation.kind === "stored" ? "new" : "old", column, stored } as const)
        : command === "insert"
          ? { kind: command, column, stored }
          : { kind: command };
    return { ...shared, steps, denied, goal };
  }

  const row = must(alternative.target);
  const shown = intent.visible.filter(
    ({ to }) => isAllVisible || values.justification.holds(permits(context, to, row)),
  );
  const hidden = table.columns
    .filter((_, index) => !shown.some(({ columns }) => columns.includes(index)))
    .map(({ name }) => name);
  const denied = [
    intent.rules.select,
    ...intent.visible.filter((visible) => !shown.includes(visible)).map(({ to }) => to),
  ];
  const filter = filterFor(values, table, [...table.columns.keys()], target);
  if (entry.kind === "download")
    return { ...shared, steps: [downloadStep(entry, table, target)], denied, goal: { kind: "download", filter } };
  if (
    entry.kind === "statement" &&
    entry.command === "select" &&
    !entry.relation.view &&
    !alternative.copiedTo &&
    !alternative.isError
  ) {
    // With no declared rule, the sensitive columns are what makes the read a problem, so the attack must name them.
    const sensitive = intent.rules.select.source === "inferred" ? sensitiveColumns(context.catalog, table) : [];
    const names = sensitive.map((index) => columnOf(table, index).name);
    const read = readStep(values, entry, entry.relation, target, target && [...seededColumns(target), ...names]);
    const whole = read.columns.some((name) => hidden.includes(name))
      ? read
      : readStep(values, entry, entry.relation, target, hidden);
    return { ...shared, steps: [whole], denied, goal: { kind: "read", columns: whole.columns } };
  }
  const { steps, views, isByOtherUser } = await revealingSteps(values, action, alternative, await step());
  const derived = !isDerived ? undefined : usesSummary(context) ? "texts" : "values";
  const columns = isByOtherUser ? hidden.filter((name) => context.taintSource?.hidden(name) !== FALSE) : hidden;
  return { ...shared, steps, denied, goal: { kind: "reveal", filter, hidden: columns, views, derived, isByOtherUser } };
}

/** What the caller sent for a column, if the model has it pass the table's triggers unchanged. */
async function sentValue(values: Concretizer, { effect }: Alternative, column: number): Promise<string | undefined> {
  const [sent, stored] = [effect?.proposed?.get(column), effect?.new?.get(column)];
  if (!sent || !stored || sent === stored || effect?.cause !== "statement") return undefined;
  const [before, after] = [concreteSql(await values.ofValue(sent)), concreteSql(await values.ofValue(stored))];
  return before === after ? before : undefined;
}

function seededColumns({ table, values }: SeedRow): string[] {
  return [...values.keys()].map((index) => columnOf(table, index).name);
}

/** Those of an update's significant columns that the model changes. */
export function changedColumns(
  { context, justification }: Concretizer,
  { effect, significant = [] }: Alternative,
): number[] {
  const [old, row] = [effect?.old, effect?.new];
  if (!old || !row) return [];
  const changed = significant.map((index) => ({ index, isSame: same(context, old.get(index), row.get(index)) }));
  const differing = changed.filter(({ isSame }) => !justification.holds(isSame));
  const relied = differing.filter(({ isSame }) => justification.terms.has(isSame));
  return (relied.length > 0 ? relied : differing).map(({ index }) => index);
}
