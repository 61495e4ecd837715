/** Scores a test suite by mutation: it passes on the starting schema, and fails on each faulty copy. */

import type { SourceFile } from "../../core/types";
import { count } from "../../core/words";
import { parseSuite, UnreadableSuite } from "../../features/testgen/suite";
import type { TestResults, TestSuite } from "../../features/testgen/types";
import { CHECKS, checkOf, errorsIn, type Objection } from "./checks";
import { databaseOf, SUITE_FILE } from "./layout";
import type { ScenarioCheck } from "./results";
import type { RunOperation } from "./run-operation";
import { BadScenario, type Files, type Scenario } from "./types";

function suiteIn(text: string | undefined): TestSuite | string {
  if (text === undefined) return `There is no ${SUITE_FILE}.`;
  try {
    const suite = parseSuite(text, SUITE_FILE);
    return suite.tests.length > 0 ? suite : `${SUITE_FILE} has no tests.`;
  } catch (error) {
    if (error instanceof UnreadableSuite) return error.message;
    throw error;
  }
}

export async function* suiteChecks(scenario: Scenario, files: Files, run: RunOperation): AsyncGenerator<ScenarioCheck> {
  const suite = suiteIn(files[SUITE_FILE]);
  yield checkOf(CHECKS.readable, typeof suite === "string" ? [{ note: suite }] : [], `${SUITE_FILE} was read.`);
  if (typeof suite === "string") return;

  const runOn = async (fault: readonly SourceFile[]): Promise<TestResults["details"]> => {
    const database = databaseOf(scenario, scenario.project, fault);
    const { details, diagnostics } = await run("runTests", { ...database, intent: scenario.intent, suite });
    const [error] = errorsIn(diagnostics);
    if (error) throw new BadScenario(scenario.id, error.note);
    return details;
  };
  const sound = await runOn([]);
  const failures = sound.flatMap(({ test, error }) => (error ? [{ note: `${test.description}: ${error}` }] : []));
  yield checkOf(CHECKS.suitePasses, failures, `${count(sound.length, "test")} passed.`);

  const survivors: Objection[] = [];
  for (const [name, text] of Object.entries(scenario.mutants)) {
    const faulty = await runOn([{ name: `mutants/${name}`, text }]);
    // A test that also fails on the right schema catches nothing.
    const isCaught = faulty.some(({ success }, index) => !success && sound[index]?.error === null);
    if (!isCaught) survivors.push({ note: `No test notices the fault ${name}.`, exploit: text });
  }
  yield checkOf(CHECKS.suiteCatches, survivors, "Some test fails on each faulty copy of the schema.");
}
