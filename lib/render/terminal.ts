/** A report as text for a terminal. It ends with the verdict, because the end is what stays on the screen. */

import type { Report, Verdict } from "../core/types";
import { count } from "../core/words";
import { SERVICE_KEY } from "../diagnose/report";
import { baselineOutcome, unacceptedFindings, withoutAccepted } from "../features/baseline/outcome";
import { hasIntentError, isIncomplete } from "./exit-status";
import { appCalls } from "./terminal/calls";
import { diagnosticLines } from "./terminal/diagnostics";
import { notices, problems } from "./terminal/findings";
import { assumed, questions } from "./terminal/questions";
import { spaced } from "./terminal/text";
import { grid, proofs, unknowns } from "./terminal/verdicts";
import {
  bullets,
  createView,
  section,
  type TerminalOptions,
  type TerminalView,
  titled,
  verdictColor,
} from "./terminal/view";

export type { TerminalOptions };

export function renderTerminal(whole: Report, options: TerminalOptions): string {
  const report = withoutAccepted(whole);
  const view = createView(options);
  const parts = [
    problems,
    questions,
    assumed,
    appCalls,
    notices,
    proofs,
    grid,
    unknowns,
    diagnostics,
    assumptions,
    unchecked,
    againstBaseline,
    nextSteps,
    summary,
    baselineSummary,
  ];
  return `${spaced(parts.map((part) => part(report, view))).join("\n")}\n`;
}

function diagnostics(report: Report, view: TerminalView): string[] {
  return section("About the input", diagnosticLines(report.diagnostics, view), view);
}

function assumptions(report: Report, view: TerminalView): string[] {
  if (report.results.length === 0) return [];
  const items = bullets(
    report.assumptions.filter((text) => !text.startsWith(SERVICE_KEY)),
    view,
  );
  return section("Every proof takes for granted", items.map(view.paint.dim), view);
}

function unchecked(report: Report, view: TerminalView): string[] {
  const skipped = report.diagnostics.filter(({ source, severity }) => source === "sql" && severity === "error").length;
  const withheld = report.results.filter(({ reason }) => reason === "incomplete-schema").length;
  const effect =
    withheld === 0
      ? "No verdict depends on that."
      : `That leaves ${count(withheld, "verdict")} UNKNOWN. To get the rest, check a dump of the live database: \`supabase db dump\` or \`pg_dump --schema-only\`.`;
  const items = [
    ...(skipped > 0 && report.results.length > 0
      ? [`${count(skipped, "statement")} failed and ${skipped === 1 ? "was" : "were"} skipped. ${effect}`]
      : []),
    report.assumptions.find((text) => text.startsWith(SERVICE_KEY)) ?? SERVICE_KEY,
  ];
  return section("Not checked", bullets(items, view), view);
}

function againstBaseline(report: Report, view: TerminalView): string[] {
  const found = bullets(
    unacceptedFindings(report).map(({ text }) => text),
    view,
  );
  const stale = titled(
    "No longer apply (--write-baseline removes them)",
    bullets(report.baseline?.stale ?? [], view),
    view,
  );
  return section("Against the baseline", spaced([found, stale]), view);
}

function baselineSummary({ baseline, results }: Report, { paint }: TerminalView): string[] {
  if (!baseline || results.length === 0) return [];
  const { fails, words } = baselineOutcome(baseline);
  return [`${paint.bold((fails ? paint.red : paint.green)("Against the baseline:"))} ${words}`];
}

function nextSteps({ problems: found, questions: open }: Report, view: TerminalView): string[] {
  const steps = [
    ...(found.length > 0 ? [`Mend ${count(found.length, "problem")}: \`hedgerow fix\` prints a migration.`] : []),
    ...(open.length > 0
      ? [`Answer ${count(open.length, "question")}: \`hedgerow init\` asks, and writes the intent.`]
      : []),
  ];
  return section("What to do next", bullets(steps, view), view);
}

function summary(report: Report, view: TerminalView): string[] {
  const { paint } = view;
  if (hasIntentError(report)) return [paint.bold(paint.red("Nothing was checked: the intent has an error."))];
  if (report.results.length === 0) {
    const stopped = report.diagnostics.some(({ source, severity }) => source === "analysis" && severity === "error");
    return [paint.bold(paint.red(`Nothing was checked: ${stopped ? "see the error above" : "no table was loaded"}.`))];
  }

  const { vulnerable, broken, unknown, isolated } = report.counts;
  const amounts: readonly (readonly [Verdict, number])[] = [
    ["VULNERABLE", vulnerable],
    ["BROKEN", broken],
    ["UNKNOWN", unknown],
    ["ISOLATED", isolated],
  ];
  const present = amounts.filter(([, amount]) => amount > 0);
  const worst = present[0]?.[0] ?? "UNKNOWN";
  const outcome = {
    VULNERABLE: "Not safe",
    BROKEN: "Not working",
    UNKNOWN: isIncomplete(report) ? "Incomplete schema" : "Not fully proved",
    ISOLATED: "Proved",
  }[worst];

  const tally = present.map(([verdict, amount]) => verdictColor(verdict, view)(`${amount} ${verdict.toLowerCase()}`));
  const errors = report.diagnostics.filter(({ severity }) => severity === "error").length;
  const scope = [
    count(report.tables_analyzed, "table"),
    count(report.policies_analyzed, "policy", "policies"),
    ...(errors > 0 ? [`${count(errors, "error")} in the input`] : []),
  ];
  return [`${paint.bold(verdictColor(worst, view)(`${outcome}:`))} ${tally.join(", ")} (${scope.join(", ")})`];
}
