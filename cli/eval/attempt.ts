/** One attempt of an agent at a scenario, from a fresh project to a score. */
import { mkdir, mkdtemp, open, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CHECKS, checkOf, scoreOf } from "../../lib/teach/scenarios/checks";
import { judgeExplanation, unjudged } from "../../lib/teach/scenarios/judge";
import {
  answerKind,
  databaseOf,
  EXPLANATION_FILE,
  hasChangedSql,
  layoutOf,
  withSql,
} from "../../lib/teach/scenarios/layout";
import { agentPrompt } from "../../lib/teach/scenarios/prompt";
import type { ScenarioAttempt, ScenarioCheck } from "../../lib/teach/scenarios/results";
import type { Scorer } from "../../lib/teach/scenarios/score";
import type { Files, Scenario } from "../../lib/teach/scenarios/types";
import { EngineFailure } from "../../workers/supervisor";
import { systemReason, UsageError } from "../errors";
import type { Host } from "../host";
import { type LanguageModel, ModelFailure } from "../model/client";
import { runAgent } from "./agent";
import { agentEnvironment } from "./environment";
import { readFolder, writeFolder } from "./folders";
import { openScratchDatabase } from "./scratch-database";

/** What all the attempts of a run share. */
export interface RunSettings {
  readonly command: string;
  readonly env: Host["env"];
  readonly limitMs: number;
  readonly judge: LanguageModel | null;
  /** Where results and logs go. */
  readonly out: string;
  readonly scenariosFolder: string;
  readonly signal: AbortSignal;
}

/** The shell's statuses for a command that it can't run or find. */
const NOT_STARTED = [126, 127];
const ANSWER_FILE = /\.(sql|json|md|toml|intent)$/i;
const TAIL_BYTES = 12_000;

export async function runAttempt(
  scenario: Scenario,
  score: Scorer,
  number: number,
  given: RunSettings,
): Promise<ScenarioAttempt> {
  const { command, limitMs, judge, out, signal } = given;
  const logOf = (stream: string): string => join(out, `${scenario.id}.${number}.${stream}.log`);
  const logs = { stdout: logOf("stdout"), stderr: logOf("stderr") };
  const project = await realpath(await mkdtemp(join(tmpdir(), "project-")));
  try {
    await mkdir(join(project, layoutOf(scenario).folder), { recursive: true });
    await writeFolder(project, scenario.project);
    const database = await openScratchDatabase(databaseOf(scenario, scenario.project));
    const env = agentEnvironment(given.env, [given.scenariosFolder, out], {
      project,
      port: database.port,
      attempt: number,
    });
    let ranOnDatabase = "";
    const ending = await runAgent({
      command,
      cwd: project,
      env,
      prompt: agentPrompt(scenario),
      limitMs,
      logs,
      signal,
    }).finally(async () => {
      ranOnDatabase = await database.close();
    });
    const files = await readFolder(project, (path) => ANSWER_FILE.test(path) || path in scenario.project).catch(
      systemReason,
    );
    if (NOT_STARTED.includes(ending.exit_status ?? 0) && JSON.stringify(files) === JSON.stringify(scenario.project)) {
      const said = (await tailOf(logs.stderr)).trim().split("\n").at(-1);
      throw new UsageError(
        `the agent's command could not be run: ${said}`,
        "It starts in a temporary folder, so give whole paths.",
      );
    }

    const checks: ScenarioCheck[] = [];
    if (ending.timed_out)
      checks.push({ name: CHECKS.time, passed: false, notes: `Stopped after ${limitMs / 1000} s.` });
    if (typeof files === "string")
      checks.push({ name: CHECKS.readable, passed: false, notes: `The project: ${files}.` });
    else {
      checks.push(...(await scored(score, answerOf(scenario, files, ranOnDatabase))));
      if (judge)
        checks.push(await judged(scenario, files[EXPLANATION_FILE] ?? (await tailOf(logs.stdout)), judge, signal));
    }
    return { ...scoreOf(checks), ...ending };
  } finally {
    // The agent may leave files that we can't remove. That must not lose its score.
    await rm(project, { recursive: true, force: true }).catch(() => {});
  }
}

/** Files take precedence: if the agent wrote a migration, what it ran on the database was only an experiment. */
function answerOf(scenario: Scenario, files: Files, ranOnDatabase: string): Files {
  const takesMigration = answerKind(scenario) === "schema" && !layoutOf(scenario).isDeclarative;
  if (!takesMigration || ranOnDatabase === "" || hasChangedSql(scenario, files)) return files;
  return withSql(scenario, files, "run-on-the-scratch-database", ranOnDatabase);
}

async function scored(score: Scorer, files: Files): Promise<ScenarioCheck[]> {
  try {
    return (await score(files)).checks;
  } catch (error) {
    if (!(error instanceof EngineFailure)) throw error;
    return [checkOf(CHECKS.scored, [{ note: error.message, unknown: true }], "")];
  }
}

async function judged(
  scenario: Scenario,
  explanation: string,
  model: LanguageModel,
  signal: AbortSignal,
): Promise<ScenarioCheck> {
  const check = await judgeExplanation(scenario, explanation, model).catch((error: unknown) => {
    if (error instanceof ModelFailure) return unjudged(error.message);
    throw error;
  });
  signal.throwIfAborted();
  return check;
}

async function tailOf(path: string): Promise<string> {
  const file = await open(path);
  try {
    const position = Math.max(0, (await file.stat()).size - TAIL_BYTES);
    const { buffer, bytesRead } = await file.read(Buffer.alloc(TAIL_BYTES), 0, TAIL_BYTES, position);
    return buffer.toString("utf8", 0, bytesRead);
  } finally {
    await file.close();
  }
}
