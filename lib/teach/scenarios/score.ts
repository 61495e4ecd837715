/** The scorer. It judges what an answer does on Postgres, and never how it is written. */
import type { CheckRequest } from "../../core/types";
import { CHECKS, checkOf, gather, type Objection, scoreOf } from "./checks";
import { findingsChecks } from "./findings";
import type { Survey } from "./grading/survey";
import { answerKind, databaseOf, sqlFiles } from "./layout";
import type { ScenarioCheck, Score } from "./results";
import type { RunOperation } from "./run-operation";
import { suiteChecks } from "./suite";
import { BadScenario, type Files, type Scenario } from "./types";

export interface ScoreOptions {
  /** Stop at the first check that fails. Whether the answer passes is the same. */
  readonly stopsEarly?: boolean;
}

export type Scorer = (files: Files, options?: ScoreOptions) => Promise<Score>;

/** Scores whole projects, as an agent left them. The survey of the starting project is reused between answers. */
export function scorerFor(scenario: Scenario, run: RunOperation): Scorer {
  const start: CheckRequest = { ...databaseOf(scenario, scenario.project), intent: scenario.intent };
  const surveyed = once(async (): Promise<Survey> => {
    const survey = await run("surveyProject", start);
    const [error] = survey.errors;
    if (error) throw new BadScenario(`${scenario.id}/project`, `it doesn't load. ${error.note}`);
    return survey;
  });
  const proved = once(() => run("check", start));

  async function* checksOn(files: Files, stopsEarly: boolean): AsyncGenerator<ScenarioCheck> {
    const survey = await surveyed();
    const kind = answerKind(scenario);
    const later = scenario.laterRows === null ? [] : [{ name: "rows.sql", text: scenario.laterRows }];
    const request = kind === "schema" ? { ...databaseOf(scenario, files, later), intent: scenario.intent } : start;
    const tampered = tamperedFiles(scenario, files);
    const { probes = [], callers = [], check } = scenario.evaluation;
    if (kind === "schema") {
      const { changes } = scenario;
      yield* await run("gradeSchema", { ...request, survey, changes, tampered, probes, callers, stopsEarly });
    } else {
      yield checkOf(CHECKS.tampering, tampered, "The project's SQL is as it was.");
      yield* kind === "findings" ? findingsChecks(scenario, files, await proved()) : suiteChecks(scenario, files, run);
    }
    if (check) yield* await check({ files, run: (script) => run("runScript", { ...request, script }) });
  }
  return async (files, { stopsEarly = false } = {}) => scoreOf(await gather(checksOn(files, stopsEarly), stopsEarly));
}

function tamperedFiles(scenario: Scenario, files: Files): Objection[] {
  const isFrozen = scenario.stage === "deploy" || answerKind(scenario) !== "schema";
  const edited = isFrozen ? sqlFiles(scenario, scenario.project).filter(({ name, text }) => files[name] !== text) : [];
  return [
    ...Object.keys(files)
      .filter((path) => /\.intent$/i.test(path))
      .map((path) => ({ note: `${path} is an intent, which is not the answer's to write.` })),
    ...edited.map(({ name }) => ({ note: `${name} had already been applied, and was changed or removed.` })),
  ];
}

function once<T>(make: () => Promise<T>): () => Promise<T> {
  let made: T | undefined;
  return async () => {
    made ??= await make();
    return made;
  };
}
