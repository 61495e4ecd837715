import { COMMANDS, type Command } from "../../core/types";
import { must } from "../../core/unreachable";
import { relationOf, tableName } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import { SandboxCrash } from "../../schema/connection";
import { blameWrites, judgeSharedCauses, judgeUnprotected } from "../inferred/across-cells";
import { SolverPool } from "../parallel/solver-pool";
import { brokenFor } from "./broken";
import { budgetOf } from "./budget";
import { checkCascades } from "./cascades";
import { checkCell, startCheck } from "./cell";
import { CellVerifier, cellsOpenedBy } from "./cell-verifier";
import { announce, fallSilent } from "./heartbeat";
import { suspicionOf } from "./suspicion";
import type { Analysis, CellCheck, OpenCause } from "./types";

export type InternalError = Extract<OpenCause, { kind: "internal-error" }>;

interface CellOptions {
  /** Picks the cells to check. By default all are. */
  readonly only?: (table: Oid, command: Command) => boolean;
  /** Stops after the first round, and follows no foreign key's action. That finds most attacks, and proves no cell. */
  readonly isQuick?: boolean;
  readonly onAttack?: (verifier: CellVerifier) => void;
  /** Whether something besides the budget keeps a cell from a proof, so that a larger one would be wasted on it. */
  readonly isBlocked?: (verifier: CellVerifier) => boolean;
}

/** Asks about every command of every table, the direct routes of all cells first. `onCell` is called after each round of work on a cell. */
export async function verifyCells(
  analysis: Analysis,
  onCell: (verifier: CellVerifier) => void,
  { only, isQuick, onAttack, isBlocked }: CellOptions = {},
): Promise<{ readonly verifiers: readonly CellVerifier[]; readonly errors: readonly InternalError[] }> {
  const { schema, intent, supervision, progress, labelOf } = analysis;
  const verifiers = [...intent.tables.values()].flatMap((own) =>
    COMMANDS.filter((command) => only?.(own.table, command) ?? true).map(
      (command) => new CellVerifier(analysis, { table: relationOf(schema.catalog, own.table), command, intent: own }),
    ),
  );
  const errors: InternalError[] = [];

  const supervised = async (verifier: CellVerifier, run: () => Promise<unknown>): Promise<void> => {
    const { cell } = verifier;
    const { table, command } = cell;
    const key = `cell:${tableName(table)} ${command}`;
    announce(analysis, { key, stage: "proving", label: labelOf({ kind: "check", cell }), ...progress });
    try {
      if (supervision.abandoned.has(key)) verifier.undecided.push({ path: null, cause: { kind: "cell-timeout" } });
      else await run();
    } catch (error) {
      if (error instanceof SandboxCrash) throw error;
      // A fault of ours costs one cell its verdict, and never gives it a proof.
      const message = error instanceof Error ? error.message : String(error);
      const cause: InternalError = { kind: "internal-error", table, command, message };
      verifier.undecided.push({ path: null, cause });
      errors.push(cause);
    }
    fallSilent(analysis);
    for (const { harm, counterexample } of verifier.attacks)
      if (harm.isProblem)
        cellsOpenedBy(analysis, counterexample.escalation?.entry ?? counterexample.entry).add(verifier);
  };
  // A second pass over some cells has a schema that lasts only as long as a savepoint.
  const pool = new SolverPool(analysis, only ? undefined : supervision.solverThreads);
  const finish = async (verifier: CellVerifier, started?: CellCheck): Promise<void> => {
    await supervised(verifier, async () => {
      await pool.claim(verifier.cell);
      await checkCell(verifier, started);
      if (!verifier.fault) verifier.failure = await brokenFor(analysis, verifier.cell);
    });
    onCell(verifier);
  };
  const budget = budgetOf(analysis);
  const unwidened = new Map(verifiers.map((verifier) => [verifier, verifier.cell]));
  try {
    budget.startFirstRound(intent.tables.size * COMMANDS.length);
    const ordered = verifiers.toSorted((a, b) => suspicionOf(analysis, b.cell) - suspicionOf(analysis, a.cell));
    const checks = new Map(ordered.map((verifier) => [verifier, startCheck(verifier)]));
    pool.startRound(ordered.map(({ cell }) => cell));
    // Each cell takes two turns, and so each turn counts as half a cell.
    let turns = 0;
    for (const [verifier, check] of checks) {
      verifier.onAttack = () => onAttack?.(verifier);
      await supervised(verifier, () => pool.listen().then(() => check.next()));
      if (verifier.fault) onCell(verifier);
      progress.done += turns++ % 2;
    }
    for (const [verifier, check] of checks) {
      await finish(verifier, check);
      progress.done += turns++ % 2;
    }
    const overBudget = verifiers.filter((verifier) => !isQuick && verifier.isOverBudget && !isBlocked?.(verifier));
    const again = budget.startSecondRound(overBudget.length) ? overBudget : [];
    for (const verifier of again) verifier.restart(must(unwidened.get(verifier)));
    pool.startRound(again.map(({ cell }) => cell));
    for (const verifier of again) await finish(verifier);
  } finally {
    pool.close();
  }
  const settled = verifiers.map(({ cell, attacks, fault, question, open, touched }) => ({
    cell,
    attacks: [...attacks],
    fault,
    question,
    open,
    touched,
  }));
  for (const verifier of verifiers.filter(({ cell }) => cell.command === "update" || cell.command === "delete")) {
    if (isQuick) break;
    await supervised(verifier, () => checkCascades(verifier, settled));
    onCell(verifier);
  }

  for (const verifier of [...judgeUnprotected(verifiers), ...judgeSharedCauses(verifiers), ...blameWrites(verifiers)])
    onCell(verifier);
  return { verifiers, errors };
}
