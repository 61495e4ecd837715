import type { Report } from "../core/types";
import type { DiffReport } from "../verify/compare/types";

export const FAIL_ON = ["vulnerable", "unknown", "never"] as const;
export type FailOn = (typeof FAIL_ON)[number];

export const DIFF_FAIL_ON = ["wider", "harm", "unknown", "never"] as const;
export type DiffFailOn = (typeof DIFF_FAIL_ON)[number];

export const EXIT = { clean: 0, failed: 1, notAsked: 2 } as const;
export type ExitStatus = (typeof EXIT)[keyof typeof EXIT];

export interface ExitPolicy {
  readonly failOn: FailOn;
  readonly allowIncomplete: boolean;
}

/** No option turns "nothing was checked" into success: a build must not pass because its schema went missing. */
export function exitStatus(report: Report, { failOn, allowIncomplete }: ExitPolicy): ExitStatus {
  if (report.results.length === 0 || hasIntentError(report)) return EXIT.notAsked;
  const { baseline } = report;
  const results = report.results.filter(
    ({ table, command }) =>
      !baseline || baseline.unknown.some((cell) => cell.table === table && cell.command === command),
  );
  const fails =
    results.some(({ verdict }) => verdict !== "ISOLATED" && (verdict !== "UNKNOWN" || failOn === "unknown")) ||
    (!baseline && report.findings.some(({ verdict }) => verdict === "VULNERABLE")) ||
    baseline?.unaccepted.some((finding) => finding.fails || failOn === "unknown");
  if (fails && failOn !== "never") return EXIT.failed;
  return isIncomplete({ results }) && !allowIncomplete ? EXIT.notAsked : EXIT.clean;
}

export function diffExitStatus(
  { results }: DiffReport,
  { failOn, allowIncomplete }: { readonly failOn: DiffFailOn; readonly allowIncomplete: boolean },
): ExitStatus {
  if (results.length === 0) return EXIT.notAsked;
  const fails = results.some(
    ({ widens, harms }) =>
      harms === "yes" || (failOn !== "harm" && widens === "yes") || (failOn === "unknown" && widens === "unknown"),
  );
  if (fails && failOn !== "never") return EXIT.failed;
  return results.some(({ reason }) => reason === "incomplete-schema") && !allowIncomplete ? EXIT.notAsked : EXIT.clean;
}

export function hasIntentError(report: Report): boolean {
  return report.diagnostics.some(({ source, severity }) => source === "intent" && severity === "error");
}

export function isIncomplete(report: Pick<Report, "results">): boolean {
  return report.results.some(({ reason }) => reason === "incomplete-schema");
}
