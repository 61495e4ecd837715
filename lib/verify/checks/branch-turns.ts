/**
 * Proofs that a write turns no branch of a rule TRUE. They are about any row with the same foreign keys, so all cells
 * with such a branch share them. If one fails, the cell gets a query of its own.
 */

import { getOrCreate } from "../../core/collections";
import type { Condition } from "../../program/intent/types";
import type { EffectSummary, Expr, SourceId } from "../../program/ir/types";
import { OLD, ROW } from "../../program/ir/types";
import { columnsUsed, flattened, WHOLE_ROW, walkIr } from "../../program/ir/walk";
import type { ForeignKey } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import { NO_EFFECTS } from "../encode/hoist";
import { anyRow, columnOf, makeRow, storedTable } from "../encode/rows";
import type { State } from "../encode/state";
import { havoc, INITIAL } from "../encode/state";
import { TYPE } from "../encode/types";
import type { Tuple } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import type { VerificationCondition } from "../solve";
import { type CellCondition, newContext } from "./condition";
import { conditionsOf, firstStep, tablesDeciding } from "./escalation";
import { memoized } from "./memo";
import { hasOldParent } from "./old-tenant";
import { READS } from "./reading";
import { permits } from "./rule";
import { type Chain, NO_SETUP } from "./setup";
import type { Analysis, Cell } from "./types";

/** One disjunct of a rule, without the conjuncts that no write can change. */
export interface RuleBranch {
  /** A cell whose only rule it is. */
  readonly cell: Cell;
  readonly keys: readonly ForeignKey[];
  /** Equal for two branches that differ only in their table and the positions of its columns. */
  readonly shape: string;
}

/** Null if some condition of the cell can't be shared. */
export function branchesOf(analysis: Analysis, cell: Cell): RuleBranch[] | null {
  const conditions = conditionsOf(cell);
  // Shared proofs assume a tenant that already exists, but an insert's protections apply under a new one too.
  if (conditions.some(({ onPair }) => onPair) || (cell.command === "insert" && conditions.length > 1)) return null;
  const branches = conditions.flatMap((condition) =>
    flattened(condition.expr, "or").map((disjunct, position) =>
      memoized(analysis, `branch ${cell.table.oid} ${position} ${condition.sql}`, () =>
        branchOf(analysis, cell, condition, disjunct, position),
      ),
    ),
  );
  return branches.includes(null) ? null : branches.flatMap((branch) => branch ?? []);
}

/** Empty if no write can change the disjunct, and null if it can't be shared. */
function branchOf(
  analysis: Analysis,
  { table, intent }: Cell,
  { sql }: Condition,
  disjunct: Expr,
  position: number,
): RuleBranch[] | null {
  const cellOf = (expr: Expr): Cell => {
    const select = { ...intent.rules.select, sql: `branch ${position} of ${sql}`, expr, onPair: false };
    const rules = { ...intent.rules, select };
    return { table, command: "select", intent: { ...intent, rules, visible: [], protections: [] } };
  };
  const changing = flattened(disjunct, "and").filter((conjunct) => tablesDeciding(analysis, cellOf(conjunct)).size > 0);
  if (changing.length === 0) return [];
  const expr: Expr = { kind: "and", type: TYPE.bool, operands: changing };
  const columns = [...columnsUsed(expr, ROW)];
  let isOpaque = columns.includes(WHOLE_ROW) || columnsUsed(expr, OLD).size > 0;
  walkIr(expr, {
    gap() {
      isOpaque = true;
    },
  });
  if (isOpaque || table.kind === "foreign") return null;
  const keys = table.foreignKeys.filter(
    (key) => key.validated && key.enforced && key.columns.every((column) => columns.includes(column)),
  );
  const shape = JSON.stringify([
    withLocalNumbers(expr, columns),
    columns.map((index) => [columnOf(table, index).type, columnOf(table, index).notNull]),
    keys.map((key) => [key.columns.map((column) => columns.indexOf(column)), key.target, key.targetColumns]),
  ]);
  return [{ cell: cellOf(expr), keys, shape }];
}

/** The expression as text, with its sources and the row's columns numbered in order of use. */
function withLocalNumbers(expr: Expr, columns: readonly number[]): string {
  const sources = new Map<unknown, number>();
  return JSON.stringify(expr, function (this: { kind?: string; source?: SourceId }, key, value) {
    if (key === "source") return value === ROW ? "row" : getOrCreate(sources, value, () => sources.size);
    return key === "index" && this.kind === "column" && this.source === ROW ? columns.indexOf(value) : value;
  });
}

/** A row that is stored, or that is to be stored under a tenant that is. */
function rowUnderOldTenant(context: EncodingContext, { cell, keys }: RuleBranch): { row: Tuple; given: Term } {
  const row = anyRow(context, cell.table);
  return { row, given: context.terms.and(...keys.map((key) => hasOldParent(context, key, row))) };
}

/** What a step may do to the tables that decide a branch. */
export function writesBearingOn(
  analysis: Analysis,
  { cell }: Pick<RuleBranch, "cell">,
  entry: EntryPoint,
): EffectSummary {
  const deciding = tablesDeciding(analysis, cell);
  const writes = [...entry.effects.writes].filter(([oid]) => deciding.has(oid)).sort(([a], [b]) => a - b);
  return { ...NO_EFFECTS, writes: new Map(writes) };
}

/** Satisfiable when any writes that a summary allows turn the branch TRUE. Most deletes and counters can't. */
export function summaryTurnsBranch(
  analysis: Analysis,
  branch: RuleBranch,
  summary: EffectSummary,
  role: string,
): VerificationCondition {
  const context = newContext(analysis, role, []);
  const { terms } = context;
  const { row, given } = rowUnderOldTenant(context, branch);
  const holdsIn = (state: State): Term => permits(context, branch.cell.intent.rules.select, row, state);
  const after = havoc(context, INITIAL, TRUE, summary);
  const turned = terms.and(holdsIn(after), terms.not(holdsIn(INITIAL)));
  return { context, formula: terms.and(turned, given) };
}

/** Satisfiable when one write, after the steps `before` it, turns the branch TRUE in a way that the intent doesn't ask for. */
export function writeTurnsBranch(
  analysis: Analysis,
  branch: RuleBranch,
  entry: EntryPoint,
  role: string,
  before: Chain = NO_SETUP,
): CellCondition {
  const { cell } = branch;
  const { context, turns, action, steps } = firstStep(analysis, cell, entry, role, before);
  const { terms } = context;
  const { row, given } = rowUnderOldTenant(context, branch);
  const formula = terms.and(
    turns(conditionsOf(cell), null, () => row),
    given,
  );
  const target = makeRow(terms.fresh("subject", context.rowSort(storedTable(context, cell.table))), TRUE, row);
  const alternatives = [{ ...READS, when: formula, target }];
  return { context, cell, formula, setup: steps.slice(0, -1), gaining: action, action, alternatives };
}
