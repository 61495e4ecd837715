/** A report's findings by kind and cause. */
import type { Answers, Problem, Report, ReportedFinding } from "../../core/types";

/** One row of a list: a problem, a question or a lone finding, with the findings behind it. */
export interface FindingRow extends Omit<Problem, "findings"> {
  readonly findings: readonly [ReportedFinding, ...ReportedFinding[]];
  readonly answers?: Answers;
}

export interface FindingRows {
  readonly problems: readonly FindingRow[];
  readonly questions: readonly FindingRow[];
  /** What the intent permits and the database refuses. */
  readonly lockouts: readonly FindingRow[];
  readonly notices: readonly FindingRow[];
}

export function causesOf({ findings, problems, questions }: Report): FindingRows {
  const resolve = (problem: Problem): FindingRow[] => {
    const [first, ...rest] = problem.findings.flatMap((index) => findings[index] ?? []);
    return first ? [{ ...problem, findings: [first, ...rest] }] : [];
  };
  const notices = findings.filter(({ verdict }) => verdict === "INFO");
  return {
    problems: problems.flatMap(resolve),
    questions: questions.flatMap(resolve),
    lockouts: notices.filter(({ rule }) => rule === "lockout").map(singleFindingRow),
    notices: notices.filter(({ rule }) => rule !== "lockout").map(singleFindingRow),
  };
}

export function singleFindingRow(finding: ReportedFinding): FindingRow {
  const { id, title, detail, severity, answers } = finding;
  return { id, title, detail, severity, answers, consequences: [], findings: [finding] };
}

/** The sentences of a finding's detail that its group's detail doesn't have. */
export function furtherDetail(cause: FindingRow, { detail }: ReportedFinding): string {
  const sentences = detail.split(/(?<=[.?!] )(?=[A-Z])/);
  return sentences.filter((sentence) => !cause.detail.includes(sentence.trim())).join("");
}
