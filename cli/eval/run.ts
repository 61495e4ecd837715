/** Takes an agent through one scenario: its attempts, the retry, and the result file. */
import { createHash } from "node:crypto";
import { CHECKS } from "../../lib/teach/scenarios/checks";
import {
  RESULT_FORMAT,
  RESULT_VERSION,
  type ScenarioAttempt,
  type ScenarioResult,
} from "../../lib/teach/scenarios/results";
import type { Scorer } from "../../lib/teach/scenarios/score";
import { version } from "../version";
import { type RunSettings, runAttempt } from "./attempt";
import { earlierResult, storeResult } from "./result-files";
import type { StoredScenario } from "./scenarios";

export interface EvalRun extends RunSettings {
  readonly agent: string;
  readonly maxAttempts: number;
  /** Whether to ignore the results of an earlier run. */
  readonly isFresh: boolean;
}

/** Whether no further attempt is due. A judge that gave no answer doesn't earn the agent a retry. */
function isSettled({ checks, attempts }: ScenarioResult, maxAttempts: number): boolean {
  const isLeftToJudge = checks.every(({ name, passed, unknown }) => passed || (name === CHECKS.explanation && unknown));
  return isLeftToJudge || attempts.length >= maxAttempts;
}

export async function runScenario(
  scenario: StoredScenario,
  score: Scorer,
  run: EvalRun,
  onAttempt: (number: number) => Promise<void>,
): Promise<{ result: ScenarioResult; isEarlier: boolean }> {
  const { id, title, suite, stage, product, topic, hard, digest } = scenario;
  const { agent, command, limitMs, judge, maxAttempts, out } = run;
  const identity = JSON.stringify([version(), agent, command, limitMs, judge?.name, maxAttempts, digest]);
  const fingerprint = createHash("sha256").update(identity).digest("hex").slice(0, 16);
  const earlier = run.isFresh ? null : await earlierResult(out, id, fingerprint);

  let result = earlier;
  while (!result || !isSettled(result, maxAttempts)) {
    const before: readonly ScenarioAttempt[] = result?.attempts ?? [];
    await onAttempt(before.length + 1);
    const last = await runAttempt(scenario, score, before.length + 1, run);
    result = {
      format: RESULT_FORMAT,
      version: RESULT_VERSION,
      agent,
      timestamp: new Date().toISOString(),
      scenario: id,
      ...{ title, suite, stage, product, topic, hard },
      passed: last.passed,
      checks: last.checks,
      attempts: [...before, last],
      fingerprint,
    };
    // Store each attempt at once, so that interrupting and resuming can't earn a third.
    await storeResult(out, result);
  }
  return { result, isEarlier: result === earlier };
}
