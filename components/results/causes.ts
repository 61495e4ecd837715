import type { Report, ReportedFinding } from "../../lib/core/types";

/** The id of a finding, null for none, or undefined until the user has chosen. */
export type FindingSelection = string | null | undefined;

const FEW_PROBLEMS = 3;

/** A short report opens its worst problem. In a longer one, that would push the others out of sight. */
export function selectedIn(report: Report | null, selection: FindingSelection): ReportedFinding | undefined {
  if (!report || selection !== undefined) return report?.findings.find(({ id }) => id === selection);
  const { findings, problems, questions } = report;
  return questions.length === 0 && problems.length <= FEW_PROBLEMS
    ? findings[problems[0]?.findings[0] ?? -1]
    : undefined;
}
