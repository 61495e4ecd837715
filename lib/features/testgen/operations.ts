/** What the engine can be asked about tests. */

import { distance } from "fastest-levenshtein";
import type { Diagnostic } from "../../core/types";
import { must } from "../../core/unreachable";
import { prepareAnalysis } from "../../diagnose/prepare";
import type { TableIntent } from "../../program/intent/types";
import { nameOf } from "../../schema/catalog/display-names";
import { relationOf, tableName } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import type { Database } from "../../schema/connection";
import { APPLICATION_ROLE_ASSUMPTION } from "../../schema/database/platform/application-role";
import { lacksStack, STACK_DEPTH } from "../../schema/database/stack";
import type { EngineContext } from "../../schema/engine-context";
import type { Analysis } from "../../verify/checks/types";
import { nothingPlanned } from "./empty";
import { type Generated, generateFor } from "./generate/generate";
import { TestBuilder } from "./generate/test-builder";
import { HARNESS, RAISES_OVERFLOW } from "./harness";
import { type TestPrompt, testPromptFor } from "./model/prompt";
import { casesFromReply } from "./model/reply";
import { DEFAULT_TEMPLATE } from "./model/template";
import { type Plan, planSuite } from "./plan";
import { planRegressions } from "./regressions";
import { type Runner, runPlan } from "./run";
import { DEFAULT_COVERAGE, proposalCount, SUITE_VERSION, type TestResults, type TestsRequest } from "./types";

export const TEST_OPERATIONS = {
  /** The suite as SQL, for a caller who runs it elsewhere. */
  planTests: (engineContext: EngineContext, request: TestsRequest): Promise<Plan> =>
    withPlan(engineContext, request, async (plan) => plan),

  runTests(engineContext: EngineContext, request: TestsRequest): Promise<TestResults> {
    const startedAt = new Date();
    return withPlan(engineContext, request, (plan, runner) => runPlan(plan, runner, startedAt, request.pgtap ?? false));
  },

  /** What a model would be asked, one prompt for each table. */
  async testPrompts(
    engineContext: EngineContext,
    request: TestsRequest & { readonly template?: string },
  ): Promise<TestPrompt[]> {
    const { analysis } = await prepareAnalysis(await engineContext.load(request), request, engineContext.supervision);
    const { template = DEFAULT_TEMPLATE } = request;
    return analysis
      ? tablesFor(analysis, request).map((intent) => testPromptFor(analysis, intent, proposalCount(request), template))
      : [];
  },
};

async function withPlan<T>(
  engineContext: EngineContext,
  request: TestsRequest,
  use: (plan: Plan, runner: Runner) => Promise<T>,
): Promise<T> {
  const { supervision } = engineContext;
  const loaded = await engineContext.load(request);
  const { analysis, diagnostics } = await prepareAnalysis(loaded, { ...request, smtlib: false }, supervision);
  const runner = (total: number): Runner => ({
    evaluate: (expression) => evaluate(loaded.db, expression),
    before({ test }, done): string | null {
      const key = `test:${done}`;
      supervision.onActivity({ key, stage: "replaying", label: test.description, done, total });
      return supervision.abandoned.has(key) ? "The test did not finish in time, and was stopped." : null;
    },
  });
  const tables = analysis ? tablesFor(analysis, request) : [];
  if (!analysis || tables.length === 0)
    return use(nothingPlanned([...diagnostics, ...(analysis ? [noSuchTable(analysis, request)] : [])]), runner(0));

  await loaded.db.rows(HARNESS);
  try {
    const builder = new TestBuilder({ ...analysis, progress: { done: 0, total: tables.length } }, runner(0));
    const generated = request.suite ? [] : tables.map(({ table }) => table);
    await builder.prepare(generated);
    const plan = await (request.regressions && !request.suite
      ? planRegressions(builder, generated)
      : planCases(builder, generated, request));
    const assumesRole = loaded.assumptions.includes(APPLICATION_ROLE_ASSUMPTION);
    return await use({ ...plan, assumesRole, diagnostics }, runner(plan.tests.length));
  } finally {
    // The next request may be served by the same session.
    await loaded.db.rows("discard temp");
  }
}

async function planCases(
  builder: TestBuilder,
  tables: readonly Oid[],
  request: TestsRequest,
): Promise<Omit<Plan, "diagnostics">> {
  const { schema, intent, progress } = builder.analysis;
  const parts: Generated[] = [{ tests: request.suite?.tests ?? [], notes: [] }];
  for (const oid of tables) {
    parts.push(
      await generateFor(builder, must(intent.tables.get(oid)), request.coverage ?? DEFAULT_COVERAGE, request.count),
    );
    progress.done++;
  }
  for (const [index, reply] of (request.replies ?? []).entries())
    parts.push(await casesFromReply(builder, reply, index));
  const suite = { version: SUITE_VERSION, ...request.suite, tests: parts.flatMap(({ tests }) => tests) } as const;
  return { ...planSuite(schema, intent.callers.roles, suite), notes: parts.flatMap(({ notes }) => notes) };
}

async function evaluate(db: Database, expression: string): ReturnType<Runner["evaluate"]> {
  const select = `select pg_catalog.to_jsonb(${expression}) as value`;
  const first = await db.trial(`set local ${RAISES_OVERFLOW} = 'on'; ${select}`);
  // Recursion overflows a server's stack too, so that overflow is the app's answer to the request.
  const outcome =
    !first.ok && first.error.code === STACK_DEPTH && !lacksStack(first.error) ? await db.trial(select) : first;
  if (outcome.ok) return { value: JSON.parse(outcome.rows[0]?.value ?? "null") };
  const { message, hint } = outcome.error;
  return { error: lacksStack(outcome.error) && hint ? `${message}. ${hint}` : message };
}

function tablesFor({ intent, schema }: Analysis, { table: wanted }: TestsRequest): TableIntent[] {
  // A test's rollback doesn't undo what it sent to another server.
  const all = [...intent.tables.values()].filter(({ table }) => relationOf(schema.catalog, table).kind !== "foreign");
  const named = (fold: (name: string) => string): TableIntent[] =>
    all.filter(({ table: oid }) => {
      const table = relationOf(schema.catalog, oid);
      return [tableName(table), nameOf(table)].map(fold).includes(fold(wanted ?? ""));
    });
  if (wanted === undefined) return all;
  const exact = named(String);
  return exact.length > 0 ? exact : named((name) => name.replaceAll('"', "").toLowerCase());
}

function noSuchTable({ intent, schema }: Analysis, { table = "" }: TestsRequest): Diagnostic {
  const names = [...intent.tables.keys()].map((oid) => nameOf(relationOf(schema.catalog, oid)));
  const [nearest] = names.sort((a, b) => distance(a, table) - distance(b, table));
  const message = `The schema has no table "${table}" to test. The nearest is "${nearest}".`;
  return { severity: "error", source: "analysis", message, location: null };
}
