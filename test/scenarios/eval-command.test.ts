import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { loadEvaluation } from "../../cli/eval/eval-module";
import { readFolder } from "../../cli/eval/folders";
import { shippedScenarios } from "../../cli/eval/scenarios";
import { CHECKS } from "../../lib/teach/scenarios/checks";
import { hedgerow } from "../support/cli";
import { folderWith } from "../support/folder";
import { saying, serveModel } from "../support/model-api";
import { failedIn, SCENARIOS } from "./support";

const ID = "leftover-policy";
const OWN = await readFolder(join(shippedScenarios(), ID));
const SOLVE = `echo 'drop policy "Read messages " on messages;' > supabase/migrations/0003_fix.sql`;

/** The agent finds the test's folder in `$NOTES`. */
async function evaluate(cwd, agent, flags = ["--scenario", ID], env = {}) {
  const args = ["eval", "--agent", agent, "--name", "Test agent", "--json", ...flags];
  const run = await hedgerow(args, { cwd, env: { PATH: process.env.PATH, NOTES: cwd, ...env } });
  expect(run.stderr).not.toMatch(/^\s+at |internal error/m);
  return { ...run, ...(run.stdout && JSON.parse(run.stdout)) };
}

const read = (cwd, name) => readFileSync(join(cwd, name), "utf8");
const scenarioFolder = (files) =>
  folderWith(
    Object.fromEntries(
      Object.entries({ ...OWN, ...files }).flatMap(([path, content]) =>
        content === null ? [] : [[`mine/one/${path}`, content]],
      ),
    ),
  );

/** A process that has ended may stay listed until someone collects it. */
function isRunning(pid) {
  try {
    process.kill(Number(pid), 0);
    return !existsSync("/proc") || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

test("an agent that fails once and then succeeds is recorded so, and is not run again", async () => {
  const cwd = folderWith({});
  const agent = `echo ran >> "$NOTES/runs"; ls left-over && exit 9; touch left-over; [ $HEDGEROW_ATTEMPT = 1 ] && exit 3; ${SOLVE}`;
  const first = await evaluate(cwd, agent);
  expect(first).toMatchObject({ status: 0, total: 1, passed: 1, failed: 0 });
  const [result] = first.results;
  expect(result).toMatchObject({ agent: "Test agent", scenario: ID, suite: "regression", passed: true });
  expect(result.attempts).toMatchObject([
    { passed: false, exit_status: 3, timed_out: false },
    { passed: true, exit_status: 0, checks: result.checks },
  ]);
  expect(failedIn(result.attempts[0])).toMatchObject([
    { name: CHECKS.leak, exploit: expect.stringContaining("messages") },
  ]);
  expect(JSON.parse(read(cwd, `generated/evals/test-agent/${ID}.json`))).toEqual(result);
  expect(first.stderr).toContain(`[1/1] ${ID}, attempt 2`);

  const second = await evaluate(cwd, agent);
  expect(second.results).toEqual(first.results);
  expect(read(cwd, "runs")).toBe("ran\nran\n");
  expect((await evaluate(cwd, SOLVE)).results[0].attempts).toHaveLength(1);
});

test("the agent gets the task and the project, and nothing hidden", async () => {
  const cwd = folderWith({});
  const hidden = join(shippedScenarios(), ID);
  const agent = `cat > "$NOTES/prompt"; env > "$NOTES/env"; find . -type f | sort > "$NOTES/files"; pwd > "$NOTES/pwd"
    ln -s '${hidden}/reference.sql' supabase/migrations/0003_link.sql`;
  const env = { DATABASE_URL: "postgres://production.invalid", PGPASSWORD: "secret", SOURCE: hidden, KEY: "kept" };
  const { status } = await evaluate(cwd, agent, ["--scenario", ID, "--no-retry"], env);
  expect(status).toBe(1);
  expect(read(cwd, "prompt")).toMatch(/^# A policy left over.*supabase\/migrations/s);
  expect(read(cwd, "prompt")).not.toMatch(/motivation|OR-ed|tenant/);
  expect(read(cwd, "files").trim().split("\n")).toEqual([
    "./supabase/migrations/0001_prototype.sql",
    "./supabase/migrations/0002_launch.sql",
    "./supabase/seed.sql",
  ]);
  expect(read(cwd, "env")).toMatch(/^DATABASE_URL=postgresql:.*@127\.0\.0\.1:\d+/m);
  expect(read(cwd, "env")).toContain("KEY=kept");
  expect(read(cwd, "env")).not.toMatch(/production|secret|leftover/);
  expect(existsSync(read(cwd, "pwd").trim())).toBe(false);
});

test("at the time limit the attempt fails, and even a child that ignores SIGTERM is ended", async () => {
  const cwd = folderWith({});
  const agent = `${SOLVE}; (trap '' TERM; exec sleep 60) & echo $! > "$NOTES/pid"; sleep 60`;
  const { status, results } = await evaluate(cwd, agent, ["--scenario", ID, "--no-retry", "--timeout", "0.5"]);
  expect(status).toBe(1);
  expect(results[0].attempts).toMatchObject([{ timed_out: true, exit_status: null }]);
  expect(failedIn(results[0])).toMatchObject([{ name: CHECKS.time }]);
  await vi.waitFor(() => expect(isRunning(read(cwd, "pid").trim())).toBe(false));
});

test("Ctrl+C ends the agent, and the run resumes at the attempt that it was on", async () => {
  const cwd = folderWith({});
  const agent = `echo $HEDGEROW_ATTEMPT >> "$NOTES/runs"; [ $HEDGEROW_ATTEMPT = 1 ] && exit
    [ -e "$NOTES/pid" ] || { sleep 60 & echo $! > "$NOTES/pid"; wait; }; ${SOLVE}`;
  const others = process.listeners("SIGINT");
  const running = evaluate(cwd, agent);
  await vi.waitFor(() => expect(read(cwd, "pid")).toMatch(/\n/), 60_000);
  for (const listener of process.listeners("SIGINT")) if (!others.includes(listener)) listener("SIGINT");
  expect(await running).toMatchObject({ status: 2, stderr: expect.stringContaining("interrupted") });
  await vi.waitFor(() => expect(isRunning(read(cwd, "pid").trim())).toBe(false));
  expect(process.listeners("SIGINT")).toEqual(others);

  const { results } = await evaluate(cwd, agent);
  expect(results[0].attempts.map(({ passed }) => passed)).toEqual([false, true]);
  expect(read(cwd, "runs")).toBe("1\n2\n2\n");
});

test("what the agent wrote stays text in the terminal", async () => {
  const agent = `printf 'drop table "\\033[2J";' > supabase/migrations/0003.sql`;
  const args = ["eval", "--agent", agent, "--scenario", ID, "--no-retry", "--out", "results"];
  const { stdout, status } = await hedgerow(args, { cwd: folderWith({}), env: { PATH: process.env.PATH } });
  expect(status).toBe(1);
  expect(stdout).toContain('table "\\x1b[2J" does not exist');
  expect(stdout).toContain("regression: 0 of 1 passed");
  expect(stdout).toContain("results/printf");
});

describe("--judge", () => {
  async function judged(agent, reply) {
    const { requests, env } = await serveModel(typeof reply === "string" ? saying(reply) : reply);
    const args = ["--scenario", ID, "--judge"];
    const { results } = await evaluate(folderWith({}), agent, args, { ...env, ANTHROPIC_API_KEY: "stand-in" });
    return { ...results[0], requests, prompts: requests.map(({ messages }) => messages[0].content) };
  }

  test("can't pass an answer that failed a check", async () => {
    const result = await judged("echo Policies are OR-ed.", '{"passed": true, "reason": "Right."}');
    expect(result.passed).toBe(false);
    expect(result.checks.at(-1)).toMatchObject({ name: CHECKS.explanation, passed: true });
    expect(result.requests[0].max_tokens).toBe(14_000);
    expect(result.prompts[0]).toMatch(/"crux": "Permissive.*"explanation": "Policies are OR-ed/s);
  });

  test("can fail a right answer that is wrongly explained", async () => {
    const result = await judged(
      `${SOLVE}; echo Magic. > EXPLANATION.md`,
      'So: {"passed": false, "reason": "No cause."}',
    );
    expect(failedIn(result)).toMatchObject([{ name: CHECKS.explanation, notes: expect.stringContaining("No cause.") }]);
    expect(result.prompts[0]).toContain("Magic.");
  });

  test.each([
    ["is not a judgement", "Looks good!"],
    ["refused the key", { status: 401, body: {} }],
    ["was cut off", saying('{"passed": true, "rea', "max_tokens")],
    ["declined", saying('{"passed": true, "reason": "Right."}', "refusal")],
  ])("gives UNKNOWN and no retry, and says that the model %s", async (note, reply) => {
    const result = await judged(`${SOLVE}; echo Done.`, reply);
    expect(failedIn(result)).toMatchObject([
      { name: CHECKS.explanation, unknown: true, notes: expect.stringContaining(note) },
    ]);
    expect(result).toMatchObject({ passed: false, attempts: [{}] });
  });
});

describe("a user's scenarios", () => {
  test("are run with the checks of their EVAL.ts", async () => {
    const cwd = scenarioFolder({
      "EVAL.ts": `import type { Inspection } from "somewhere";
export const check: Inspection = async ({ files, run }) => {
  const { values } = await run({ sql: "select policyname from pg_policies" });
  return [{ name: "Own", passed: !("NOTES.md" in files), notes: values.join() }];
};`,
    });
    const { results } = await evaluate(cwd, `${SOLVE}; touch NOTES.md`, ["--scenarios", "mine", "--no-retry"]);
    expect(failedIn(results[0])).toEqual([{ name: "Own", passed: false, notes: "own" }]);
  });

  test("every shipped EVAL.ts means the same where there is no compiler", async () => {
    const elsewhere = join(folderWith({}), "EVAL.ts");
    for (const { id, evaluation } of SCENARIOS) {
      const source = (await readFolder(join(shippedScenarios(), id)))["EVAL.ts"] ?? "";
      expect(await loadEvaluation(source, elsewhere, id)).toEqual(evaluation);
    }
  });

  const prompt = (from, to) => ({ "PROMPT.md": OWN["PROMPT.md"].replace(from, to) });
  test.each([
    [prompt("stage: resolve", "stage: ship"), 'mine/one/PROMPT.md:2: "stage" can\'t be read'],
    [prompt("topic:", "topics:"), 'mine/one/PROMPT.md:5: unknown key "topics"'],
    [prompt("suite: regression\n", ""), 'mine/one/PROMPT.md:1: the frontmatter has no "suite"'],
    [prompt("suite: regression", "stage: build"), "mine/one/PROMPT.md:3: Map keys must be unique"],
    [{ "PROMPT.md": "Mend it." }, "mine/one/PROMPT.md:1: it must start with frontmatter"],
    [{ "hedgerow.intent": null }, "mine/one: it has no hedgerow.intent"],
    [{ "reference.sql": null }, "mine/one: it has no reference.sql"],
    [{ "project/app.intent": "" }, "mine/one/project/app.intent: the intent must stay out"],
    [{ "EVAL.ts": "export const probes = [" }, "mine/one/EVAL.ts: "],
    [
      { "EVAL.ts": "export const probes = [{ name: 'a' }];" },
      "mine/one/EVAL.ts: what it exports can't be read at probes.0.sql",
    ],
    [{ "hedgerow.intent": "[massages]\nall = nobody" }, "hedgerow.intent:1: "],
    [{ "project/supabase/seed.sql": "\ninsert into nowhere values (1);" }, "supabase/seed.sql:2: "],
  ])("a mistake stops the run before any agent starts: %j", async (files, message) => {
    const cwd = scenarioFolder(files);
    const run = await evaluate(cwd, 'touch "$NOTES/ran"', ["--scenarios", "mine"]);
    expect(run).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
    expect(existsSync(join(cwd, "ran"))).toBe(false);
  });
});

test.each([
  [[], "eval needs --agent COMMAND"],
  [["--agent", "my", "agent"], 'got "agent"'],
  [["--agent", "true", "--scenario", "leftover"], `The nearest is "${ID}"`],
  [["--agent", "true", "--suite", "all"], "--suite takes benchmark or regression"],
  [["--agent", "true", "--suite", "benchmark", "--scenario", ID], "is not in the benchmark suite"],
  [["--agent", "true", "--scenarios", "missing"], "can't read missing: no such file or directory"],
  [["--agent", "true", "--timeout", "soon"], "--timeout takes a number of seconds"],
  [["--agent", "true", "--judge"], "There is no API key"],
  [["--agent", "true", "--scenario", ID, "--out", "file"], "can't write file/true"],
  [["--agent", "./agent.sh", "--scenario", ID], "the agent's command could not be run"],
])("eval %j is refused", async (args, message) => {
  const cwd = folderWith({});
  writeFileSync(join(cwd, "file"), "");
  const run = await hedgerow(["eval", ...args], { cwd });
  expect(run).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
});

test("--list shows a suite", async () => {
  const { stdout } = await hedgerow(["eval", "--list", "--suite", "regression"]);
  const ids = SCENARIOS.filter(({ suite }) => suite === "regression").map(({ id }) => id);
  expect(stdout.match(/^\S+/gm)).toEqual(ids);
});
