/** Reports as GitHub's workflow commands, which annotate a pull request's lines without code scanning. */

import type { Diagnostic, Location, Problem, Report } from "../core/types";
import { clip, sentences } from "../core/words";
import { baselineOutcome, unacceptedFindings, withoutAccepted } from "../features/baseline/outcome";
import { diffOutcome, diffTally, harmOutcome, otherGains } from "../features/diff/outcome";
import type { DiffReport } from "../verify/compare/types";
import { inert, inertLines } from "./escape";
import type { DiffFailOn } from "./exit-status";

type Level = "error" | "warning" | "notice";

interface Annotation {
  readonly level: Level;
  readonly title: string;
  readonly message: string;
  readonly location: Location | null;
}

/** Maps a file's name in the report to its path from the root of the repository. */
type PathFor = (file: string) => string;

const MAX_TITLE = 250;
const MAX_MESSAGE = 4_000;

/** GitHub shows only the first ten annotations of each level, so the most harmful come first. */
export function renderAnnotations(whole: Report, pathFor: PathFor): string {
  const report = withoutAccepted(whole);
  const { baseline, counts } = report;
  const unaccepted = unacceptedFindings(report);
  const ofGroup = (group: Problem, isQuestion: boolean): Annotation => {
    const findings = group.findings.flatMap((index) => report.findings[index] ?? []);
    const [lead] = findings;
    const fails = baseline?.unaccepted.some((one) => one.fails && findings.some(({ id }) => id === one.finding));
    const lines = [
      group.title,
      group.detail,
      ...unaccepted.filter(({ finding }) => findings.includes(finding)).map(({ text }) => text),
      ...(lead?.witness?.steps.map(({ query }) => query) ?? []),
      ...(isQuestion ? [`To answer: hedgerow answer PATH --question '${group.id}' --yes (or --no)`] : []),
    ];
    return {
      level: (fails ?? !isQuestion) ? "error" : "warning",
      title: `Hedgerow: ${isQuestion ? "question" : `${lead?.rule} (${group.severity})`}`,
      message: lines.join("\n"),
      location: lead?.location ?? lead?.intent_location ?? null,
    };
  };
  const annotations = [
    ...report.problems.map((group) => ofGroup(group, false)),
    ...report.questions.map((group) => ofGroup(group, true)),
    ...ofErrors(report.diagnostics, report.results.length > 0),
    ...(baseline?.stale ?? []).map(
      (text): Annotation => ({
        level: "notice",
        title: "Hedgerow: a baseline entry no longer applies",
        message: text,
        location: baseline ? { file: baseline.file, line: 1, column: 1 } : null,
      }),
    ),
  ];
  const tally = `${counts.vulnerable} vulnerable, ${counts.broken} broken, ${counts.unknown} unknown, ${counts.isolated} isolated.`;
  const summary = sentences(
    tally,
    baseline !== undefined && `Against the baseline: ${baselineOutcome(baseline).words}.`,
  );
  return printed(annotations, report.results.length > 0 ? summary : "nothing was checked.", pathFor);
}

export function renderDiffAnnotations(report: DiffReport, failOn: DiffFailOn, pathFor: PathFor): string {
  const annotations: Annotation[] = [
    ...report.harms.map(({ title, witness, location }) => ({
      level: "error" as const,
      title: "Hedgerow: harmful access",
      message: [title, ...witness.steps.map(({ query }) => query)].join("\n"),
      location,
    })),
    ...report.loosened.map(({ source, message, location }) => ({
      level: "warning" as const,
      title: `Hedgerow: the ${source} is loosened`,
      message,
      location,
    })),
    ...otherGains(report).map(({ title, location }) => ({
      level: failOn === "wider" || failOn === "unknown" ? ("error" as const) : ("notice" as const),
      title: "Hedgerow: wider access",
      message: title,
      location,
    })),
    ...ofErrors(report.diagnostics.new, report.results.length > 0),
  ];
  const tally = report.results.length > 0 ? `: ${diffTally(report)}` : "";
  return printed(
    annotations,
    sentences(`${diffOutcome(report).words}${tally}.`, harmOutcome(report)?.words ?? null),
    pathFor,
  );
}

/** A statement that failed to load is only a warning, unless it left nothing to check. */
function ofErrors(diagnostics: readonly Diagnostic[], hasResults: boolean): Annotation[] {
  return diagnostics
    .filter(({ severity }) => severity === "error")
    .map(({ source, message, location }) => ({
      level: hasResults ? "warning" : "error",
      title: `Hedgerow: error in the ${source === "sql" ? "SQL" : source}`,
      message,
      location,
    }));
}

function printed(annotations: readonly Annotation[], summary: string, pathFor: PathFor): string {
  return `${[...annotations.map((one) => command(one, pathFor)), `Hedgerow: ${summary}`].join("\n")}\n`;
}

/** One line. No text from the schema can end it or start another command. */
function command({ level, title, message, location }: Annotation, pathFor: PathFor): string {
  const isOneLine = (location?.end_line ?? location?.line) === location?.line;
  const properties = Object.entries({
    file: location ? pathFor(location.file) : undefined,
    line: location?.line,
    endLine: location?.end_line,
    // GitHub ignores columns on a range of several lines.
    col: isOneLine ? location?.column : undefined,
    endColumn: isOneLine ? location?.end_column : undefined,
    title: clip(title, MAX_TITLE),
  }).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${inert(String(value)).replace(/[%:,]/g, percentEncoded)}`,
  );
  const text = inertLines(clip(message, MAX_MESSAGE)).join("\n").replace(/[%\n]/g, percentEncoded);
  return `::${level} ${properties.join(",")}::${text}`;
}

function percentEncoded(character: string): string {
  return `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;
}
