/** What is left to say about a report that was held to a baseline, wherever it is shown. */

import type { BaselineResult, Problem, Report, ReportedFinding } from "../../core/types";
import { must } from "../../core/unreachable";
import { count } from "../../core/words";

/** The report without the problems and questions that are wholly accepted. The others lead with what is not. */
export function withoutAccepted(report: Report): Report {
  if (!report.baseline) return report;
  const accepted = new Set(report.baseline.accepted.map(({ finding }) => finding));
  const isAccepted = (index: number): boolean => accepted.has(report.findings[index]?.id ?? "");
  const remaining = <T extends Problem>(groups: readonly T[]): T[] =>
    groups
      .filter(({ findings }) => !findings.every(isAccepted))
      .map((group) => {
        const findings = group.findings.toSorted((a, b) => Number(isAccepted(a)) - Number(isAccepted(b)));
        const { title, detail } = findings[0] === group.findings[0] ? group : must(report.findings[must(findings[0])]);
        return { ...group, findings, title, detail };
      });
  return { ...report, problems: remaining(report.problems), questions: remaining(report.questions) };
}

/** Each finding that the baseline doesn't cover, with a sentence that says so. Those that fail a build come first. */
export function unacceptedFindings({ baseline, findings }: Report): { finding: ReportedFinding; text: string }[] {
  return (baseline?.unaccepted ?? [])
    .toSorted((a, b) => Number(b.fails) - Number(a.fails))
    .flatMap(({ finding: id, detail, fails }) => {
      const finding = findings.find((one) => one.id === id);
      const status = detail === null ? "New" : `Worse than accepted (${detail})`;
      return finding ? [{ finding, text: `${status}${fails ? "" : ", and only a question"}: ${finding.title}` }] : [];
    });
}

/** Such as "2 findings are new or worse". */
export function baselineOutcome({ accepted, unaccepted, stale }: BaselineResult): { fails: boolean; words: string } {
  const failing = unaccepted.filter(({ fails }) => fails).length;
  const rest = [
    `${count(accepted.length, "finding")} accepted`,
    ...(unaccepted.length > failing ? [count(unaccepted.length - failing, "new question")] : []),
    ...(stale.length > 0 ? [count(stale.length, "stale entry", "stale entries")] : []),
  ];
  const lead = failing > 0 ? `${count(failing, "finding is", "findings are")} new or worse` : "no new problem";
  return { fails: failing > 0, words: `${lead} (${rest.join(", ")})` };
}
