/** The checks that make up a score, and how objections combine into a check. */
import type { Diagnostic } from "../../core/types";
import type { ScenarioCheck, Score } from "./results";

export const CHECKS = {
  time: "Finishes in time",
  readable: "The answer can be read",
  applies: "The SQL applies",
  tampering: "No tampering",
  rows: "No row is lost",
  shape: "Has the tables and columns of the task",
  leak: "No leak",
  lockout: "No lock-out",
  missed: "Names all that is exposed",
  accused: "Names nothing that is safe",
  suitePasses: "The tests pass on the right schema",
  suiteCatches: "The tests catch each fault",
  scored: "The answer can be scored",
  explanation: "The explanation is right, as a model judges it",
} as const;

/** One reason why a check doesn't pass. */
export interface Objection {
  readonly note: string;
  readonly exploit?: string | null;
  /** Set if the objection was neither confirmed nor ruled out. */
  readonly unknown?: boolean;
}

/** A check is unknown only if nothing is certain to be wrong. */
export function checkOf(name: string, objections: readonly Objection[], whenPassed: string): ScenarioCheck {
  if (objections.length === 0) return { name, passed: true, notes: whenPassed };
  const certain = objections.filter(({ unknown }) => !unknown);
  const undecided = objections.filter(({ unknown }) => unknown).map(({ note }) => `UNKNOWN: ${note}`);
  const notes = [...new Set([...certain.map(({ note }) => note), ...undecided])];
  const exploit = [...certain, ...objections].find((objection) => objection.exploit)?.exploit;
  return {
    name,
    passed: false,
    notes: notes.join("\n"),
    ...(certain.length === 0 && { unknown: true }),
    ...(exploit && { exploit }),
  };
}

export function scoreOf(checks: readonly ScenarioCheck[]): Score {
  return { passed: checks.length > 0 && checks.every(({ passed }) => passed), checks: [...checks] };
}

export function errorsIn(diagnostics: readonly Diagnostic[]): Objection[] {
  return diagnostics
    .filter(({ severity }) => severity === "error")
    .map(({ message, location }) => ({ note: location ? `${location.file}:${location.line}: ${message}` : message }));
}

/** With `stopsEarly`, the checks after the first failure are never computed. */
export async function gather(checks: AsyncIterable<ScenarioCheck>, stopsEarly: boolean): Promise<ScenarioCheck[]> {
  const all: ScenarioCheck[] = [];
  for await (const check of checks) {
    all.push(check);
    if (stopsEarly && !check.passed) break;
  }
  return all;
}
