import { COMMANDS } from "../../core/types";
import { relationOf, tableName } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import { SandboxCrash } from "../../schema/connection";
import { brokenFor } from "./broken";
import { checkCascades } from "./cascades";
import { CellVerifier } from "./cell-verifier";
import { doubtfulColumns } from "./self-edited";
import type { Analysis, OpenCause } from "./types";

export type InternalError = Extract<OpenCause, { kind: "internal-error" }>;

/** Asks about every command of every table. `onCell` is called after each round of work on a cell. */
export async function verifyCells(
  analysis: Analysis,
  onCell: (verifier: CellVerifier) => void,
  onlyTables?: ReadonlySet<Oid>,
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
    supervision.onActivity({ key, stage: "proving", label: labelOf({ kind: "check", cell }), ...progress });
    try {
      if (supervision.abandoned.has(key)) verifier.open ??= { path: null, cause: { kind: "cell-timeout" } };
      else await run();
    } catch (error) {
      if (error instanceof SandboxCrash) throw error;
      // A fault of ours costs one cell its verdict, and never gives it a proof.
      const message = error instanceof Error ? error.message : String(error);
      const cause: InternalError = { kind: "internal-error", table, command, message };
      verifier.open ??= { path: null, cause };
      errors.push(cause);
    }
    onCell(verifier);
  };
  for (const verifier of verifiers) {
    await work(verifier, async () => {
      await verifier.checkAll();
      if (!verifier.fault) verifier.failure = await brokenFor(analysis, verifier.cell);
    });
    progress.done++;
  }
  const settled = verifiers.map(({ cell, fault, question, open, touched }) => ({
    cell,
    fault,
    question,
    open,
    touched,
  }));
  for (const verifier of verifiers.filter(({ cell }) => cell.command === "update" || cell.command === "delete")) {
    await work(verifier, () => checkCascades(analysis, verifier, settled));
  }

  const faults = verifiers.flatMap(({ fault }) => fault ?? []);
  for (const verifier of verifiers.filter(({ cell }) => doubtfulColumns(cell, faults).length > 0)) {
    await work(verifier, () => verifier.checkSelfEdited(faults));
  }
  return { verifiers, errors };
}
