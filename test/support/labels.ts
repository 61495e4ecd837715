/** Holds a report to the labels of its case. */
import type { Problem, Report } from "../../lib/core/types";
import type { Case, CaseLabel } from "./cases";
import { cellName, verdictOf } from "./engine";

const QUESTION = "UNKNOWN needs-intent";

/** Whether a verdict, as `verdictOf` gives it, meets a label. */
const MEETS: Readonly<Record<CaseLabel, (verdict: string) => boolean>> = {
  vulnerable: (verdict) => verdict === "VULNERABLE",
  isolated: (verdict) => verdict === "ISOLATED",
  broken: (verdict) => verdict === "BROKEN",
  raised: (verdict) => verdict === "VULNERABLE" || verdict === QUESTION,
  notIsolated: (verdict) => verdict !== "ISOLATED",
  notVulnerable: (verdict) => verdict === "ISOLATED" || verdict === QUESTION,
  decided: (verdict) => !verdict.startsWith("UNKNOWN") || verdict === QUESTION,
};

/** One line for each way in which the report falls short of the case. */
export function unmetLabels(app: Case, report: Report): string[] {
  return [
    ...wrongCells(app, report),
    ...tooMany("problems", app.maxProblems, report.problems),
    ...tooMany("questions", app.maxQuestions, report.questions),
    ...missingWords(app, report),
    ...(app.platform && app.platform !== report.platform ? [`platform: ${report.platform}, not ${app.platform}`] : []),
    ...unexpectedDiagnostics(app, report),
  ];
}

function wrongCells({ labels }: Case, { results }: Report): string[] {
  return [...labels].flatMap(([name, label]) => {
    const cell = results.find((result) => cellName(result) === name);
    if (cell && MEETS[label](verdictOf(cell))) return [];
    const actual = cell ? [verdictOf(cell), cell.detail].filter(Boolean).join(": ") : "no verdict";
    return `${name} is labelled ${label}, and got ${actual}`;
  });
}

function tooMany(field: string, limit: number | undefined, found: readonly Problem[]): string[] {
  if (limit === undefined || found.length <= limit) return [];
  return [`${field}: ${found.length}, not at most ${limit}: ${found.map(({ title }) => title).join(" | ")}`];
}

function missingWords({ mentions, title }: Case, { problems, questions }: Report): string[] {
  const raised = [...problems, ...questions];
  const text = raised.flatMap((one) => [one.title, one.detail, ...one.consequences]).join("\n");
  const unmet = mentions
    .filter((word) => !contains(text, word))
    .map((word) => `mentions: no problem or question says "${word}"`);
  const first = raised[0]?.title ?? "";
  if (title !== undefined && !contains(first, title)) unmet.push(`title: "${first}" doesn't say "${title}"`);
  return unmet;
}

/** A word with capitals must match exactly, so that `FORCE` isn't found in "enforce". */
function contains(text: string, word: string): boolean {
  return (word === word.toLowerCase() ? text.toLowerCase() : text).includes(word);
}

/** The analysis must never fail. The SQL may fail only in `gaps`, whose cases are about SQL that does. */
function unexpectedDiagnostics({ group }: Case, { diagnostics }: Report): string[] {
  return diagnostics
    .filter(({ severity, source }) => severity === "error" || source === "analysis")
    .filter(({ source }) => !(source === "sql" && group === "gaps"))
    .map(({ severity, source, message }) => `${source} ${severity}: ${message}`);
}
