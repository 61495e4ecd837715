/**
 * Measures the default suite on pairs of twins: `npm run suites -- [FOLDER] [PATTERN] [--no-intent]`. The suite is made
 * on the fixed twin, and then run on the leaking one and on mutants of the fixed one.
 */
import { parseArgs } from "node:util";
import { groupBy } from "../../lib/core/collections";
import { CASES_FOLDER, casesIn, requestForCase, twinOf } from "../support/cases";
import { sharedEngine } from "../support/engine";
import { type Mutant, mutate } from "./mutants";

const { values, positionals } = parseArgs({ allowPositionals: true, options: { "no-intent": { type: "boolean" } } });
const [folder = CASES_FOLDER, pattern = ""] = positionals;
const engine = await sharedEngine();
const outcomes: { kind: string; isNoticed: boolean }[] = [];
const withIntent = values["no-intent"] ? { intent: undefined } : {};

for (const leaky of casesIn(folder).filter(({ name }) => new RegExp(pattern).test(name))) {
  const fixed = twinOf(leaky);
  if (!fixed) continue;
  const request = { ...(await requestForCase(fixed)), ...withIntent };
  const plan = await engine.run({ operation: "planTests", request });
  const failuresOn = async (app: typeof request): Promise<string[]> => {
    const { details } = await engine.run({ operation: "runTests", request: { ...app, suite: plan.suite } });
    return details.flatMap(({ success, test }) => (success ? [] : (test.id ?? [])));
  };
  const falseAlarms = await failuresOn(request);
  const { killed, survived } = await mutate(request, plan);
  const failures = await failuresOn({ ...(await requestForCase(leaky)), ...withIntent });
  const isCaught = failures.some((id) => !falseAlarms.includes(id));
  const scored = (mutants: Mutant[], isNoticed: boolean) => mutants.map(({ kind }) => ({ kind, isNoticed }));
  outcomes.push({ kind: "twin", isNoticed: isCaught }, ...scored(killed, true), ...scored(survived, false));
  const tally = `${plan.tests.length} tests, ${killed.length} of ${killed.length + survived.length} mutants`;
  console.log(`${isCaught ? "caught" : "MISSED"} ${leaky.name}: ${tally}`);
  for (const id of falseAlarms) console.log(`  fails on the fixed twin: ${id}`);
  for (const note of plan.notes.filter((each) => !each.includes("distinct"))) console.log(`  ${note}`);
  for (const { sql } of survived) console.log(`  survives: ${sql.replace(/\s+/g, " ")}`);
}

const mutants = outcomes.filter(({ kind }) => kind !== "twin");
for (const [kind, own] of [...groupBy(outcomes, ({ kind }) => kind), ["all mutants", mutants] as const])
  console.log(`${kind}: ${own.filter(({ isNoticed }) => isNoticed).length} of ${own.length}`);
await engine.close();
