/** Breaks the encoder in each way, as Vitest loads it, and reports the first test that notices. No file is changed. */
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { startVitest, type TestCase } from "vitest/node";
import { must } from "../../lib/core/unreachable";
import { MUTATIONS, type Mutation, withMistake } from "./mutations";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** The cheapest first. */
const SUITES: Readonly<Record<string, string>> = {
  expressions: "test/expressions.test.ts",
  "false-proofs": "test/false-proofs/false-proofs.test.ts",
  differential: "test/differential/differential.test.ts",
  cases: "test/cases.test.ts",
};

/** The tests of a suite that fail. With a mutation, it stops at the first. */
async function failuresIn(suite: string, mutation: Mutation | null, skipped: readonly TestCase[]): Promise<TestCase[]> {
  let isApplied = false;
  const plugin = {
    name: "mutation",
    enforce: "pre" as const,
    transform(source: string, id: string) {
      if (!mutation || !id.endsWith(`/${mutation.file}`)) return null;
      isApplied = true;
      return withMistake(source, mutation);
    },
  };
  const names = skipped.map(({ name }) => name.replace(/\W/g, "\\$&"));
  const vitest = await startVitest(
    "test",
    [must(SUITES[suite])],
    {
      root: ROOT,
      watch: false,
      // Only what Vitest loads itself goes through the plugin.
      server: { deps: { inline: [/\/(lib|cli)\/(?!.*node_modules).*\.ts$/] } },
      reporters: [{}],
      bail: mutation ? 1 : 0,
      ...(names.length > 0 && { testNamePattern: new RegExp(`^(?!.*(${names.join("|")})$)`) }),
    },
    { plugins: [plugin] },
  );
  await vitest.close();

  // A suite that crashes or runs nothing has caught nothing.
  const modules = vitest.state.getTestModules();
  const tests = (state: "passed" | "failed") => modules.flatMap((module) => [...module.children.allTests(state)]);
  const [crash] = [...vitest.state.getUnhandledErrors(), ...modules.flatMap((module) => module.errors())];
  if (crash) throw new Error(`${suite} crashed`, { cause: crash });
  if (tests("passed").length + tests("failed").length === 0) throw new Error(`${suite} ran no test.`);
  if (mutation && !isApplied) throw new Error(`${suite} never loaded ${mutation.file}.`);
  return tests("failed");
}

/** By suite, the tests that fail with no mutation. They can't count as catching one. */
const alreadyFailing = new Map<string, TestCase[]>();

async function catcherOf(mutation: Mutation, suites: readonly string[]): Promise<string | null> {
  for (const suite of suites) {
    if (!alreadyFailing.has(suite)) alreadyFailing.set(suite, await failuresIn(suite, null, []));
    const [test] = await failuresIn(suite, mutation, must(alreadyFailing.get(suite)));
    if (test) return `${suite} > ${test.fullName}\n  ${test.result().errors?.[0]?.message.split("\n")[0]}`;
  }
  return null;
}

const chosen = process.argv.slice(2);
if (chosen.some((suite) => !Object.hasOwn(SUITES, suite))) {
  console.error(`Usage: npm run mutate -- [SUITE...]\n\nThe suites are ${Object.keys(SUITES).join(", ")}.`);
  process.exit(2);
}
for (const mutation of MUTATIONS) withMistake(readFileSync(ROOT + mutation.file, "utf8"), mutation);

let caught = 0;
for (const mutation of MUTATIONS) {
  const catcher = await catcherOf(mutation, chosen.length > 0 ? chosen : Object.keys(SUITES));
  if (catcher) caught++;
  console.log(`${mutation.mistake}\n  ${catcher ? `caught by ${catcher}` : "SURVIVED"}`);
}
const failing = [...alreadyFailing.values()].flat();
for (const test of failing) console.log(`Left out, as it fails with no mutation: ${test.fullName}`);
console.log(`${caught} of ${MUTATIONS.length} caught`);
process.exitCode = caught === MUTATIONS.length && failing.length === 0 ? 0 : 1;
