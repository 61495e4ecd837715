import {
  RESULT_FORMAT,
  RESULT_VERSION,
  type ScenarioCheck,
  type ScenarioResult,
} from "../../lib/teach/scenarios/results";

export const PASSING: ScenarioCheck = { name: "nothing leaks", passed: true, notes: "" };
export const LEAKING: ScenarioCheck = {
  name: "nothing leaks",
  passed: false,
  notes: "A stranger reads notes.",
  exploit: "select * from notes;",
};

/** A made-up result, with one attempt for each list of checks. */
export function sampleResult(fields: Partial<ScenarioResult>, ...tries: ScenarioCheck[][]): ScenarioResult {
  const attempts = tries.map((checks) => ({
    passed: checks.every(({ passed }) => passed),
    checks,
    seconds: 2,
    exit_status: 0,
    timed_out: false,
  }));
  const { passed = false, checks = [] } = attempts.at(-1) ?? {};
  return {
    format: RESULT_FORMAT,
    version: RESULT_VERSION,
    agent: "sample",
    timestamp: "2026-01-01T00:00:00Z",
    scenario: "notes",
    title: "Private notes",
    suite: "benchmark",
    stage: "build",
    product: ["database"],
    topic: ["rls"],
    passed,
    checks,
    attempts,
    ...fields,
  };
}
