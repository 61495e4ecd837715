import { mkdir } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { must } from "../../lib/core/unreachable";
import { inertJson } from "../../lib/render/escape";
import { EXIT, type ExitStatus } from "../../lib/render/exit-status";
import { type ScenarioResult, SUITES } from "../../lib/teach/scenarios/results";
import { type Scorer, scorerFor } from "../../lib/teach/scenarios/score";
import { BadScenario, type Scenario } from "../../lib/teach/scenarios/types";
import { createSupervisor } from "../../workers/supervisor";
import type { CliCommand } from "../command";
import { cannot, UsageError } from "../errors";
import { interruptibly } from "../eval/interruption";
import { type EvalRun, runScenario } from "../eval/run";
import { loadScenarios, type StoredScenario, shippedScenarios } from "../eval/scenarios";
import { renderList, renderResult, renderScores } from "../eval/terminal";
import { GENERATED, ignoreStoredRuns } from "../generated-folder";
import { type Host, write } from "../host";
import { connectModel, ModelFailure } from "../model/client";
import { oneOf, type Values } from "../options";
import { printNote, terminalOptions } from "../printer";

const OPTIONS = {
  agent: { type: "string" },
  name: { type: "string" },
  suite: { type: "string" },
  scenario: { type: "string" },
  scenarios: { type: "string" },
  list: { type: "boolean" },
  timeout: { type: "string" },
  "no-retry": { type: "boolean" },
  fresh: { type: "boolean" },
  judge: { type: "boolean" },
  model: { type: "string" },
  json: { type: "boolean" },
  out: { type: "string" },
  "no-color": { type: "boolean" },
} as const;

const DEFAULT_OUT = `${GENERATED}/evals`;
const DEFAULT_SECONDS = 600;
const MAX_SECONDS = 86_400;

const HELP = `  Runs the command once for each scenario, in a temporary project, with the task on
  standard input and a scratch database in DATABASE_URL. The command is NOT sandboxed.

Options
  --agent COMMAND       The agent's command line, for the shell.
  --name NAME           The agent's name in the results. The default is its program's.
  --suite SUITE         benchmark (the default) or regression.
  --scenario ID         Run only this one, of either suite.
  --scenarios DIR       Run the scenarios in this folder, of either suite.
  --list                List the scenarios, and run nothing.
  --timeout SECONDS     The time for each attempt. The default is ${DEFAULT_SECONDS}.
  --no-retry            Give no second attempt.
  --fresh               Run again what an earlier run has finished.
  --judge               Also have a model judge the explanations. Needs ANTHROPIC_API_KEY.
  --model MODEL         The judge's model.
  --json                Print {total, passed, failed, results}.
  --out DIR             Where results go. The default is ${DEFAULT_OUT}.
  --no-color            Print no colours.

Examples
  hedgerow eval --agent "claude -p --permission-mode acceptEdits" --name "Claude Code"
  hedgerow eval --agent "$PWD/my-agent.sh" --suite regression --json

Exit status
  0  every scenario passed
  1  some scenario failed, or is UNKNOWN
  2  bad usage, a malformed scenario, or an interrupted run
`;

type Given = Values<typeof OPTIONS>;

export const evalCommand: CliCommand<typeof OPTIONS> = {
  operands: "",
  summary: "Score a coding agent on access-control tasks, by proof.",
  options: OPTIONS,
  help: HELP,
  async run(values, operands, host): Promise<ExitStatus> {
    if (operands.length > 0)
      throw new UsageError(
        `eval takes no operand, and got "${operands[0]}"`,
        "Put the agent's whole command in quotes.",
      );
    try {
      return await (values.list ? list(values, host) : score(values, host));
    } catch (error) {
      throw error instanceof BadScenario || error instanceof ModelFailure ? new UsageError(error.message) : error;
    }
  },
};

function folderOf({ scenarios }: Given, { cwd }: Host): string {
  return scenarios === undefined ? shippedScenarios() : resolve(cwd, scenarios);
}

async function chosen(values: Given, host: Host): Promise<StoredScenario[]> {
  const isWhole = !values.list && values.scenario === undefined && values.scenarios === undefined;
  const suite = oneOf("--suite", values.suite, SUITES) ?? (isWhole ? "benchmark" : undefined);
  const all = await loadScenarios(folderOf(values, host), values.scenarios ?? "scenarios", values.scenario);
  const scenarios = all.filter((scenario) => suite === undefined || scenario.suite === suite);
  if (scenarios.length > 0) return scenarios;
  throw new UsageError(
    `${values.scenario === undefined ? "no scenario is" : `"${values.scenario}" is not`} in the ${suite} suite`,
  );
}

async function list(values: Given, host: Host): Promise<ExitStatus> {
  const scenarios = await chosen(values, host);
  const facts = scenarios.map(({ id, title, suite, stage, product, topic, hard }) => ({
    id,
    title,
    suite,
    stage,
    product,
    topic,
    hard,
  }));
  await write(host.stdout, values.json ? `${inertJson(facts)}\n` : renderList(scenarios));
  return EXIT.clean;
}

async function settingsOf(values: Given, host: Host): Promise<Omit<EvalRun, "signal">> {
  const command = values.agent?.trim();
  if (!command) throw new UsageError("eval needs --agent COMMAND", "Run `hedgerow eval --help` for examples.");
  if (process.platform === "win32") throw new UsageError("eval needs process groups, so on Windows run it under WSL");
  if (values.model !== undefined && !values.judge) throw new UsageError("--model is the judge's, so it needs --judge");
  const seconds = Number(values.timeout ?? DEFAULT_SECONDS);
  if (!(seconds > 0 && seconds <= MAX_SECONDS))
    throw new UsageError(`--timeout takes a number of seconds, up to ${MAX_SECONDS}, not "${values.timeout}"`);
  // Only the program's name is stored, because the rest of the command may hold a key or a private path.
  const program = /^(?:\w+=(?:"[^"]*"|'[^']*'|\S)*\s+)*["']?([\w./-]+)(?![\w./=-])/.exec(command)?.[1];
  const agent = values.name ?? basename(program ?? "agent");
  const slug =
    agent
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      ?.join("-")
      .slice(0, 60) ?? "agent";
  return {
    agent,
    command,
    env: host.env,
    limitMs: seconds * 1000,
    maxAttempts: values["no-retry"] ? 1 : 2,
    isFresh: values.fresh ?? false,
    judge: values.judge ? await connectModel(host, values.model) : null,
    out: resolve(host.cwd, values.out ?? DEFAULT_OUT, slug),
    scenariosFolder: folderOf(values, host),
  };
}

/** A mistake in a user's scenario must not count against the agent. */
async function requireSolvable(scenario: Scenario, score: Scorer): Promise<void> {
  const { checks } = await score(must(scenario.solutions.reference), { stopsEarly: true });
  const failed = checks.find(({ passed }) => !passed);
  if (failed)
    throw new BadScenario(scenario.id, `its reference fails "${failed.name}". ${failed.notes.split("\n")[0]}`);
}

async function score(values: Given, host: Host): Promise<ExitStatus> {
  const terms = await settingsOf(values, host);
  const scenarios = await chosen(values, host);
  const shownOut = join(values.out ?? DEFAULT_OUT, basename(terms.out));
  await mkdir(terms.out, { recursive: true }).catch(cannot("write", shownOut));
  if (values.out === undefined) await ignoreStoredRuns(host.cwd);
  const style = { noColor: values["no-color"] ?? false, verbose: false };
  const output = values.json ? host.stderr : host.stdout;
  if (terms.judge)
    await printNote(host.stderr, host, style, [`Explanations go to ${terms.judge.name} at ${terms.judge.host}.`]);

  const supervisor = createSupervisor(host.spawnEngine);
  const results: ScenarioResult[] = [];
  await interruptibly(async (signal) => {
    const tasks = scenarios.map((scenario) => ({
      scenario,
      scorer: scorerFor(scenario, (operation, request) => supervisor.run(operation, request, { signal })),
    }));
    if (values.scenarios !== undefined)
      for (const { scenario, scorer } of tasks) await requireSolvable(scenario, scorer);
    for (const [index, { scenario, scorer }] of tasks.entries()) {
      const announce = (attempt: number): Promise<void> =>
        printNote(host.stderr, host, style, [`[${index + 1}/${tasks.length}] ${scenario.id}, attempt ${attempt}`]);
      const { result, isEarlier } = await runScenario(scenario, scorer, { ...terms, signal }, announce);
      results.push(result);
      await write(output, renderResult(result, isEarlier, terminalOptions(output, host, style)));
    }
  }).finally(() => supervisor.close());

  await write(output, renderScores(results, shownOut));
  const passed = results.filter((result) => result.passed).length;
  const failed = results.length - passed;
  if (values.json) await write(host.stdout, `${inertJson({ total: results.length, passed, failed, results })}\n`);
  return failed > 0 ? EXIT.failed : EXIT.clean;
}
