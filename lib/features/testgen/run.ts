import type { Observation } from "./harness";
import { pgTapOf } from "./pgtap";
import type { Plan, PlannedTest } from "./plan";
import type { PolicyBranch, TestOutcome, TestResults } from "./types";

/** A database that has the harness. */
export interface Runner {
  /** The JSON value of an expression, in a transaction that is undone. If Postgres refuses, its message. */
  evaluate(expression: string): Promise<{ readonly value: unknown } | { readonly error: string }>;
  /** Called before each test. If it gives a reason, the test fails with that and is not run. */
  before(test: PlannedTest, index: number): string | null;
}

export async function observe(runner: Pick<Runner, "evaluate">, { call }: PlannedTest): Promise<Observation> {
  const answer = await runner.evaluate(call);
  return "error" in answer ? { problem: `The test could not be run: ${answer.error}` } : (answer.value as Observation);
}

/** `startedAt` is when the work on the suite began. */
export async function runPlan(plan: Plan, runner: Runner, startedAt: Date, wantsPgTap: boolean): Promise<TestResults> {
  const details: TestOutcome[] = [];
  const keyOf = (branch: PolicyBranch): string => JSON.stringify(branch);
  const missed = new Map(plan.branches.map((branch) => [keyOf(branch), branch]));
  const total = missed.size;
  for (const [index, planned] of plan.tests.entries()) {
    const refusal = runner.before(planned, index);
    const seen = refusal === null ? await observe(runner, planned) : { problem: refusal };
    details.push(outcomeOf(planned, seen));
    if (seen.status === undefined || seen.status >= 300) continue;
    for (const { call, branches } of planned.probes) {
      if (!branches.some((branch) => missed.has(keyOf(branch)))) continue;
      const answer = await runner.evaluate(call);
      const holding = "value" in answer ? (answer.value as number[]) : [];
      for (const branch of branches.filter((_, position) => holding.includes(position))) missed.delete(keyOf(branch));
    }
  }
  const failed = details.filter(({ success }) => !success).length;
  const todo = details.filter((outcome) => outcome.todo !== null).length;
  return {
    version: 1,
    timestamp: startedAt.toISOString(),
    total: details.length,
    passed: details.length - failed - todo,
    failed,
    todo,
    duration_ms: Date.now() - startedAt.getTime(),
    details,
    branches: { total, covered: total - missed.size, missed: [...missed.values()] },
    suite: plan.suite,
    pgtap: wantsPgTap && details.length > 0 ? pgTapOf(plan) : null,
    notes: plan.notes,
    diagnostics: plan.diagnostics,
  };
}

function outcomeOf({ test, sql }: PlannedTest, { status, rows = [], error = null, problem }: Observation): TestOutcome {
  const todo = problem !== "" && test.todo !== undefined ? test.todo : null;
  return {
    test,
    success: problem === "" || todo !== null,
    actual: status === undefined ? null : { status, rows, error },
    expected: { status: test.expectedStatus, rows: test.expectedRows },
    error: problem || null,
    todo,
    sql,
  };
}
