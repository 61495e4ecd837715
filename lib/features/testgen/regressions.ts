/** One test for each problem that the check has replayed, and one for the rightful use beside it. */
import { dollarQuote } from "../../core/sql/quote";
import type { Command } from "../../core/types";
import { COMMANDS } from "../../core/types";
import { must } from "../../core/unreachable";
import { relationOf, tableName } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import type { Counterexample } from "../../verify/checks/types";
import { bodyOfScript } from "../../verify/replay/script";
import { attackLabel, attackTest } from "./generate/attacks";
import { Cases } from "./generate/cases";
import { tableProblems } from "./generate/checked-tables";
import { refusalsOf } from "./generate/expectation";
import type { BuiltTest, Label } from "./generate/test-builder";
import { type TestBuilder, testOf } from "./generate/test-builder";
import type { Plan, PlannedTest } from "./plan";
import { planSuite, planTest } from "./plan";
import { addressOf, METHODS } from "./rest";
import type { TestCase } from "./types";
import { SUITE_VERSION } from "./types";

/** The plan's suite holds only the tests that are requests, because nothing in a suite is run as SQL. */
export async function planRegressions(
  builder: TestBuilder,
  tables: readonly Oid[],
): Promise<Omit<Plan, "diagnostics">> {
  const { schema, intent, supervision, progress } = builder.analysis;
  const tests = new Map<string | undefined, PlannedTest>();
  const requests: TestCase[] = [];
  const add = (test: TestCase | undefined): void => {
    if (!test || tests.has(test.id)) return;
    tests.set(test.id, planTest(schema, test));
    requests.push(test);
  };
  const sorted = tables
    .map((oid) => relationOf(schema.catalog, oid))
    .sort((a, b) => (tableName(a) < tableName(b) ? -1 : 1));
  for (const table of sorted) {
    const cases = new Cases(builder, table, must(intent.tables.get(table.oid)));
    for (const command of COMMANDS) {
      const attacks = tableProblems(await builder.checked.verifierOf({ table, command }));
      if (attacks.length === 0) continue;
      const key = `regression:${tableName(table)} ${command}`;
      const isAbandoned = supervision.abandoned.has(key);
      supervision.onActivity({ key, stage: "proving", label: `Finding cases for ${tableName(table)}`, ...progress });
      for (const attack of attacks) {
        const made = isAbandoned ? null : await attackTest(cases, attack);
        if (made) add(made.test);
        else {
          const replayed = replayTest(attackLabel(cases, attack), attack);
          if (!tests.has(replayed.test.id)) tests.set(replayed.test.id, replayed);
        }
      }
      if (!isAbandoned) add((await rightfulUse(cases, command))?.test);
    }
    progress.done++;
  }
  const plan = planSuite(schema, intent.callers.roles, { version: SUITE_VERSION, tests: requests });
  const notes = tests.size === 0 ? ["The check finds no problem, so there is no regression to test."] : [];
  return { ...plan, tests: [...tests.values()], notes };
}

/** The same command by a caller who may send it, or else a read. A fix that locks everyone out fails this test. */
async function rightfulUse(cases: Cases, command: Command): Promise<BuiltTest | null> {
  for (const each of [command, "select"] as const) {
    const made = await cases.plainlyAllowed(each);
    if (made && (await cases.builder.observe(made.test)).problem === "") return made;
  }
  return null;
}

/** An attack that no request can make, such as a sign-up, runs as the script that confirmed it. */
function replayTest(label: Label, { cell, witness, reproduction }: Counterexample): PlannedTest {
  const method = METHODS[cell.command];
  const request = { method, ...addressOf(cell.table, method), body: null, queryParams: {} };
  const draft = { ...request, caller: witness.session, seed: [], target: null, hidden: [], stores: null };
  const test = testOf(label, draft, { expectedStatus: refusalsOf(draft)[0], expectedRows: null });
  const script = bodyOfScript(reproduction);
  return {
    test: { ...test, source: "replay" },
    call: `pg_temp.hedgerow_attack(${dollarQuote(`\n${script}\n`)})`,
    probes: [],
    sql: { seed: [], statements: [script], settings: {} },
  };
}
