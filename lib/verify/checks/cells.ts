import { COMMANDS } from "../../core/types";
import { must } from "../../core/unreachable";
import { relationOf, tableName } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import { SandboxCrash } from "../../schema/connection";
import { blameWrites, judgeSharedCauses, judgeUnprotected } from "../inferred/across-cells";
import { checkInferred } from "../inferred/check-cell";
import { brokenFor } from "./broken";
import { budgetOf } from "./budget";
import { checkCascades } from "./cascades";
import { CellVerifier } from "./cell-verifier";
import { checkChosenClaims, checkTokenIdentity } from "./chosen-claims";
import { checkDeclared } from "./declared";
import { announce, fallSilent } from "./heartbeat";
import { suspicionOf } from "./suspicion";
import { checkTableOwner } from "./table-owner";
import type { Analysis, OpenCause } from "./types";

export type InternalError = Extract<OpenCause, { kind: "internal-error" }>;

/** Asks about every command of every table. `onCell` is called after each round of work on a cell. */
export async function verifyCells(
  analysis: Analysis,
  onCell: (verifier: CellVerifier) => void,
  { onlyTables, onAttack }: { onlyTables?: ReadonlySet<Oid>; onAttack?: (verifier: CellVerifier) => void } = {},
): Promise<{ readonly verifiers: readonly CellVerifier[]; readonly errors: readonly InternalError[] }> {
  const { schema, intent, supervision, progress, labelOf } = analysis;
  const verifiers = [...intent.tables.values()]
    .filter(({ table }) => onlyTables?.has(table) ?? true)
    .flatMap((own) =>
      COMMANDS.map(
        (command) => new CellVerifier(analysis, { table: relationOf(schema.catalog, own.table), command, intent: own }),
      ),
    );
  const errors: InternalError[] = [];

  const work = async (verifier: CellVerifier, run: () => Promise<void>): Promise<void> => {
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
    onCell(verifier);
  };
  const check = (verifier: CellVerifier): Promise<void> =>
    work(verifier, async () => {
      await checkCell(verifier);
      if (!verifier.fault) verifier.failure = await brokenFor(analysis, verifier.cell);
    });
  const budget = budgetOf(analysis);
  const unwidened = new Map(verifiers.map((verifier) => [verifier, verifier.cell]));
  budget.startFirstRound();
  for (const verifier of verifiers.toSorted((a, b) => suspicionOf(analysis, b.cell) - suspicionOf(analysis, a.cell))) {
    verifier.onAttack = () => onAttack?.(verifier);
    await check(verifier);
    progress.done++;
  }
  const overBudget = verifiers.filter(({ isOverBudget }) => isOverBudget);
  for (const verifier of budget.startSecondRound(overBudget.length) ? overBudget : []) {
    verifier.restart(must(unwidened.get(verifier)));
    await check(verifier);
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
    await work(verifier, () => checkCascades(verifier, settled));
  }

  for (const verifier of [...judgeUnprotected(verifiers), ...judgeSharedCauses(verifiers), ...blameWrites(verifiers)])
    onCell(verifier);
  return { verifiers, errors };
}

/** Every route to one cell, but for foreign-key actions, which depend on how other cells came out. */
export async function checkCell(verifier: CellVerifier): Promise<void> {
  const { intent, command } = verifier.cell;
  if (intent.rules[command].source === "declared") {
    await checkDeclared(verifier);
    await checkChosenClaims(verifier);
  } else await checkInferred(verifier);
  checkTokenIdentity(verifier);
  await checkTableOwner(verifier);
}
