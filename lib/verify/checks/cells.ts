import { COMMANDS } from "../../core/types";
import { relationOf, tableName } from "../../schema/catalog/lookup";
import { SandboxCrash } from "../../schema/connection";
import { brokenFor } from "./broken";
import { askCascades } from "./cascades";
import { Inquiry } from "./inquiry";
import { doubtfulColumns } from "./self-edited";
import type { Analysis, OpenCause } from "./types";

export type InternalError = Extract<OpenCause, { kind: "internal-error" }>;

/** Asks about every command of every table. `onCell` is called after each round of work on a cell. */
export async function verifyCells(
  analysis: Analysis,
  onCell: (inquiry: Inquiry) => void,
): Promise<{ readonly inquiries: readonly Inquiry[]; readonly errors: readonly InternalError[] }> {
  const { schema, intent, supervision, progress, labelOf } = analysis;
  const inquiries = [...intent.tables.values()].flatMap((own) =>
    COMMANDS.map(
      (command) => new Inquiry(analysis, { table: relationOf(schema.catalog, own.table), command, intent: own }),
    ),
  );
  const errors: InternalError[] = [];

  const work = async (inquiry: Inquiry, run: () => Promise<void>): Promise<void> => {
    const { cell } = inquiry;
    const { table, command } = cell;
    const key = `cell:${tableName(table)} ${command}`;
    supervision.onActivity({ key, stage: "proving", label: labelOf({ kind: "check", cell }), ...progress });
    try {
      if (supervision.abandoned.has(key)) inquiry.open ??= { path: null, cause: { kind: "cell-timeout" } };
      else await run();
    } catch (error) {
      if (error instanceof SandboxCrash) throw error;
      // A fault of ours costs one cell its verdict, and never gives it a proof.
      const message = error instanceof Error ? error.message : String(error);
      const cause: InternalError = { kind: "internal-error", table, command, message };
      inquiry.open ??= { path: null, cause };
      errors.push(cause);
    }
    onCell(inquiry);
  };
  for (const inquiry of inquiries) {
    await work(inquiry, async () => {
      await inquiry.askAll();
      if (!inquiry.fault) inquiry.failure = await brokenFor(analysis, inquiry.cell);
    });
    progress.done++;
  }
  const settled = inquiries.map(({ cell, fault, question, open, touched }) => ({
    cell,
    fault,
    question,
    open,
    touched,
  }));
  for (const inquiry of inquiries.filter(({ cell }) => cell.command === "update" || cell.command === "delete")) {
    await work(inquiry, () => askCascades(analysis, inquiry, settled));
  }

  const faults = inquiries.flatMap(({ fault }) => fault ?? []);
  for (const inquiry of inquiries.filter(({ cell }) => doubtfulColumns(cell, faults).length > 0)) {
    await work(inquiry, () => inquiry.askSelfEdited(faults));
  }
  return { inquiries, errors };
}
