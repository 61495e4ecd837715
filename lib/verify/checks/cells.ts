import { type CellResult, COMMANDS, type Diagnostic, type UnknownReason } from "../../core/types";
import { describeGap, describeOpen } from "../../diagnose/findings/unknown";
import { relationOf, tableName } from "../../schema/catalog/lookup";
import { SandboxCrash } from "../../schema/connection";
import type { FailedStatement } from "../../schema/database/load";
import { smtLibScript } from "../../smt/smtlib";
import { brokenFor } from "./broken";
import { askCascades } from "./cascades";
import { Gaps } from "./incomplete";
import { Inquiry } from "./inquiry";
import { doubtfulColumns } from "./self-edited";
import type { Analysis } from "./types";

export interface Verdicts {
  readonly results: readonly CellResult[];
  readonly diagnostics: readonly Diagnostic[];
  readonly inquiries: readonly Inquiry[];
}

/** Gives every command of every table its verdict. Each is passed on as it is reached, and again if it changes. */
export async function judgeCells(analysis: Analysis, failures: readonly FailedStatement[]): Promise<Verdicts> {
  const { schema, intent, supervision, progress } = analysis;
  const gaps = new Gaps(schema, failures);
  const inquiries = [...intent.tables.values()].flatMap((own) =>
    COMMANDS.map(
      (command) => new Inquiry(analysis, { table: relationOf(schema.catalog, own.table), command, intent: own }),
    ),
  );
  const results = new Map<Inquiry, CellResult>();
  const diagnostics: Diagnostic[] = [];

  const work = async (inquiry: Inquiry, run: () => Promise<void>): Promise<void> => {
    const { table, command } = inquiry.cell;
    const name = `${tableName(table)} ${command}`;
    const giveUp = (reason: "budget" | "unsupported", detail: string): void => {
      inquiry.open ??= {
        kind: "open",
        reason,
        detail,
        doubt: null,
        route: `${command.toUpperCase()} on ${tableName(table)}`,
      };
    };
    supervision.onActivity({ key: `cell:${name}`, stage: "proving", label: `Checking ${name}`, ...progress });
    try {
      if (supervision.abandoned.has(`cell:${name}`)) giveUp("budget", "The check did not finish in time.");
      else await run();
    } catch (error) {
      if (error instanceof SandboxCrash) throw error;
      // A fault of ours costs one cell its verdict, and never gives it a proof.
      const message = `Hedgerow failed while checking ${name}: ${error instanceof Error ? error.message : String(error)}`;
      giveUp("unsupported", message);
      diagnostics.push({ severity: "warning", source: "analysis", message, location: table.location });
    }
    const result = resultOf(analysis, inquiry, gaps);
    if (result.verdict !== results.get(inquiry)?.verdict) supervision.onResult(result);
    results.set(inquiry, result);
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
  return { results: [...results.values()], diagnostics, inquiries };
}

function resultOf(analysis: Analysis, inquiry: Inquiry, gaps: Gaps): CellResult {
  const { table, command, intent } = inquiry.cell;
  const rule = intent.rules[command];
  const cell = {
    table: tableName(table),
    command,
    intent: rule.text,
    intent_source: rule.source,
    reason: null,
    detail: null,
    proof: null,
  };
  const unknown = (reason: UnknownReason, detail: string): CellResult => ({
    ...cell,
    verdict: "UNKNOWN",
    reason,
    detail,
  });
  if (inquiry.fault) return { ...cell, verdict: "VULNERABLE" };
  if (inquiry.failure) return { ...cell, verdict: "BROKEN" };
  if (inquiry.question)
    return unknown(
      "needs-intent",
      "Access is wider than the rule, and may be meant. Answer the question in the findings.",
    );
  if (analysis.intent.callers.roles.length === 0)
    return unknown(
      "incomplete-schema",
      "No role that callers act as was found. Name one under [@callers] in the intent.",
    );
  const gap = gaps.inTheWayOf(inquiry);
  if (gap) return unknown("incomplete-schema", describeGap(gap));
  if (inquiry.open) return unknown(inquiry.open.reason, describeOpen(analysis, inquiry.open));

  const routes =
    inquiry.routes.size > 0
      ? [...inquiry.routes]
      : ["none: no caller has the privilege, and no view, function or trigger leads here"];
  const smtlib = analysis.smtlib ? { smtlib: smtLibScript(inquiry.proofs) } : {};
  return { ...cell, verdict: "ISOLATED", proof: { routes, assumptions: [...inquiry.assumptions], ...smtlib } };
}
