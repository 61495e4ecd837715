import { PLACEHOLDERS, unknownPlaceholder } from "../../lib/features/testgen/model/template";
import { pgTapOf } from "../../lib/features/testgen/pgtap";
import { parseSuite, UnreadableSuite } from "../../lib/features/testgen/suite";
import { COVERAGES, proposalCount, type TestSuite, type TestsRequest } from "../../lib/features/testgen/types";
import { inertJson, inertScript } from "../../lib/render/escape";
import { EXIT, type ExitStatus } from "../../lib/render/exit-status";
import { renderTests } from "../../lib/render/terminal/tests";
import type { CliCommand } from "../command";
import { CREDENTIALS_FILE, readCredentials } from "../credentials";
import { UsageError } from "../errors";
import { GENERATED, ignoreStoredRuns } from "../generated-folder";
import { type Host, isInteractive, write } from "../host";
import { checkRequestOf, readInputs } from "../inputs";
import { readSource } from "../inputs-on-disk";
import { runLive } from "../live/run-tests";
import { DEFAULT_MODEL } from "../model/client";
import { oneOf, type Values } from "../options";
import { printNote, terminalOptions } from "../printer";
import { SCHEMA_HELP, SCHEMA_OPTIONS, type SchemaArguments, schemaArguments } from "../schema-arguments";
import { supervised } from "../supervised";
import { askForCases, type Proposals } from "./test/proposals";
import { RunStore } from "./test/store";

const OPTIONS = {
  ...SCHEMA_OPTIONS,
  table: { type: "string" },
  coverage: { type: "string" },
  count: { type: "string" },
  regressions: { type: "boolean" },
  from: { type: "string" },
  live: { type: "boolean" },
  out: { type: "string" },
  json: { type: "boolean" },
  pgtap: { type: "boolean" },
  ai: { type: "boolean" },
  model: { type: "string" },
  prompt: { type: "string" },
} as const;

const HELP = `  Takes the cases from the solver and the expected answers from the intent, runs them,
  and stores the suite and the results. With --db they run on that database, in
  transactions that are always rolled back.

Options
  --table NAME          One table. The default is all.
  --coverage LEVEL      basic (4 tests a table), crud (8) or edge (12 or more, the default).
  --count N             That many tests a table, if there are that many distinct cases.
  --regressions         Print a short pgTAP file: each attack that the check finds, and the
                        rightful use beside it. With --json, run those tests instead.
  --from SUITE.json     Run a stored or edited suite, and generate none.
  --live                As --db, with the URL in ${CREDENTIALS_FILE}.
  --out DIR             Where tests/ and results/ go. The default is ${GENERATED}, which git ignores.
  --json                Print the results as JSON.
  --pgtap               Print the suite as a pgTAP file, and neither run nor store it.
  --ai                  Also ask Claude for cases. It is sent definitions, policies and rules.
  --model NAME          The default is ${DEFAULT_MODEL}.
  --prompt FILE         A template for the prompt, with {{table}}, {{policies}} and the like.
${SCHEMA_HELP}

Examples
  hedgerow test .
  hedgerow test schema.sql --table notes --coverage crud
  hedgerow test . --pgtap > supabase/tests/rls.test.sql
  hedgerow test . --regressions > supabase/tests/regressions.test.sql
  hedgerow test --db "$DATABASE_URL" --from generated/tests/tests-2026-01-31T09-00-00-000Z.json

Exit status
  0  every test passed, or is a TODO
  1  a test failed
  2  no test could be run
`;

type Given = Values<typeof OPTIONS>;

export const testCommand: CliCommand<typeof OPTIONS> = {
  operands: "PATH...",
  summary: "Generate tests of row-level security, and run them.",
  options: OPTIONS,
  help: HELP,
  async run(given, paths, host): Promise<ExitStatus> {
    const { stdout, stderr } = host;
    const startedAt = new Date();
    refuseContradictions(given);
    const values = { ...given, pgtap: given.pgtap || (given.regressions && !given.json) };
    const wanted = {
      table: values.table,
      coverage: oneOf("--coverage", values.coverage, COVERAGES),
      count: countOf(values),
      regressions: values.regressions,
    };
    const args = await argumentsOf(values, paths, host);
    const suite = values.from === undefined ? undefined : await readSuiteFile(values.from, host);
    const template = values.prompt === undefined ? undefined : await readTemplate(values.prompt, host);
    const inputs = await readInputs(args, host);
    if (args.databaseUrl !== undefined && inputs.files.length > 1 && !values.pgtap)
      throw new UsageError("tests run on the database as it is, so no SQL file can be applied on top of it");
    const notes = values.json || values.pgtap ? stderr : stdout;
    await printNote(notes, host, args, inputs.summary);
    const store = new RunStore(host.cwd, values.out ?? GENERATED);
    if (!values.pgtap) await store.prepare();
    if (!values.pgtap && values.out === undefined) await ignoreStoredRuns(host.cwd);

    const display = terminalOptions(notes, host, args, [...inputs.files, inputs.intent]);
    const results = await supervised(host, args, async (engine, progressOptions) => {
      const asked: TestsRequest = { ...checkRequestOf(inputs, args), ...wanted, suite };
      const propose = async (): Promise<Proposals> => {
        const prompts = await engine
          .run("testPrompts", { ...asked, template }, progressOptions)
          .finally(progressOptions.erase);
        const count = proposalCount(wanted);
        return askForCases(prompts, { model: values.model, count }, host, (line) =>
          printNote(stderr, host, args, [line]),
        );
      };
      const proposals = values.ai ? await propose() : { replies: [], notes: [] };
      const request = { ...asked, replies: proposals.replies };
      const noted = <T extends Pick<Proposals, "notes">>(made: T): T => ({
        ...made,
        notes: [...made.notes, ...proposals.notes],
      });
      if (!values.pgtap && args.databaseUrl === undefined)
        return noted(await engine.run("runTests", request, progressOptions));
      const plan = noted(await engine.run("planTests", request, progressOptions));
      if (values.pgtap || args.databaseUrl === undefined) return plan;
      return runLive(args.databaseUrl, plan, {
        ...progressOptions,
        startedAt,
        wantsPgTap: false,
        timeoutMs: args.timeoutMs,
      });
    });

    const errors = results.diagnostics.filter(({ severity }) => severity === "error");
    // An app with no problem has no regression to test, which is no failure. Only a check that ran leaves a note.
    const isClean = values.regressions && errors.length === 0 && results.notes.length > 0;
    if (!("details" in results)) {
      await printNote(stderr, host, args, [...errors.map(({ message }) => message), ...results.notes]);
      if (results.tests.length === 0 && !isClean) throw new UsageError("there is no test to print");
      const file = pgTapOf(results);
      await write(stdout, isInteractive(stdout, host.env) ? inertScript(file) : file);
      return EXIT.clean;
    }
    const changes = await store.changesIn(results);
    const { suite: made, pgtap, ...stored } = { ...results, duration_ms: Date.now() - startedAt.getTime(), changes };
    const files = [
      ...(results.total > 0 && (!suite || values.ai)
        ? [`Suite: ${await store.save("tests", results.timestamp, made)}`]
        : []),
      ...(results.total > 0 ? [`Results: ${await store.save("results", results.timestamp, stored)}`] : []),
    ];
    await write(stdout, values.json ? `${inertJson(stored)}\n` : renderTests(stored, changes, display));
    await printNote(notes, host, args, [...(values.json ? results.notes : []), ...files]);
    return results.total === 0 && !isClean ? EXIT.notAsked : results.failed > 0 ? EXIT.failed : EXIT.clean;
  },
};

function refuseContradictions(values: Given): void {
  const has = (name: keyof Given): boolean => values[name] !== undefined;
  const pairs = [
    ["json", "pgtap"],
    ["db", "live"],
    ["from", "table"],
    ["from", "coverage"],
    ["from", "count"],
    ["regressions", "from"],
    ["regressions", "coverage"],
    ["regressions", "count"],
    ["regressions", "ai"],
  ] as const;
  for (const [a, b] of pairs) if (has(a) && has(b)) throw new UsageError(`--${a} contradicts --${b}`);
  for (const name of ["model", "prompt"] as const)
    if (has(name) && !values.ai) throw new UsageError(`--${name} needs --ai`);
}

function countOf({ count }: Given): number | undefined {
  if (count === undefined) return undefined;
  if (/^[1-9]\d{0,5}$/.test(count)) return Number(count);
  throw new UsageError(`--count takes a whole number above 0, not "${count}"`);
}

async function argumentsOf(values: Given, paths: readonly string[], { cwd }: Host): Promise<SchemaArguments> {
  if (!values.live) return schemaArguments("test", values, paths);
  const { DATABASE_URL: secretUrl } = await readCredentials(cwd);
  if (!secretUrl) throw new UsageError(`${CREDENTIALS_FILE} has no DATABASE_URL`, "Run `hedgerow init --credentials`.");
  return { ...schemaArguments("test", { ...values, db: secretUrl }, paths), databaseUrl: { secretUrl } };
}

async function readSuiteFile(path: string, host: Host): Promise<TestSuite> {
  const { name, text } = await readSource(path, host);
  try {
    return parseSuite(text, name);
  } catch (error) {
    throw error instanceof UnreadableSuite ? new UsageError(error.message) : error;
  }
}

async function readTemplate(path: string, host: Host): Promise<string> {
  const { name, text } = await readSource(path, host);
  const unknown = unknownPlaceholder(text);
  if (unknown)
    throw new UsageError(
      `${name}:${unknown.line}: there is no {{${unknown.name}}}`,
      `A template may use ${PLACEHOLDERS.join(", ")}.`,
    );
  return text;
}
