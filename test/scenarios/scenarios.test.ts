/** Every shipped scenario is solvable, and tells its wrong answers from its right ones for the reason that they name. */

import { readdirSync, readFileSync } from "node:fs";
import * as v from "valibot";
import { describe, expect, test } from "vitest";
import { extremeAnswer } from "../../bench/baselines/answers";
import { CHECKS } from "../../lib/teach/scenarios/checks";
import { agentPrompt } from "../../lib/teach/scenarios/prompt";
import { PRODUCTS, ScenarioResultSchema, STAGES, TOPICS } from "../../lib/teach/scenarios/results";
import { isSampled } from "../support/sweep";
import { failedIn, SCENARIOS, scorerOn } from "./support";

const BENCHMARK = SCENARIOS.filter(({ suite }) => suite === "benchmark");

/** By the first word of a wrong solution's name. */
const FAILS = { ...CHECKS, red: CHECKS.suitePasses, survivor: CHECKS.suiteCatches };

test.each(SCENARIOS.filter(({ id }) => isSampled(id)).map((scenario) => [scenario.id, scenario]))(
  "%s",
  async (_, scenario) => {
    const { project, solutions, evaluation } = scenario;
    const score = scorerOn(scenario);
    const firstFailure = async (files) => failedIn(await score(files, { stopsEarly: true }))[0];

    expect(await firstFailure(project), "doing nothing").toBeDefined();
    for (const extreme of ["allow-all", "deny-all"] as const) {
      const failure = await firstFailure({ ...project, ...extremeAnswer(extreme, project) });
      expect(failure, extreme).toBeDefined();
      expect(failure.unknown, extreme).toBeUndefined();
      // It must fail for what it does, and not because its own SQL is at fault.
      expect(failure.notes, extreme).not.toContain("zz_answer.sql");
    }
    for (const [name, files] of Object.entries(solutions)) {
      const failure = await firstFailure(files);
      const reason = /^wrong\/([a-z]+)/.exec(name)?.[1];
      if (!reason) {
        expect(failure, name).toBeUndefined();
        continue;
      }
      const expected = reason === "probe" ? evaluation.probes.map((probe) => probe.name) : [FAILS[reason]];
      expect(expected, name).toContain(failure?.name);
      expect(failure.unknown, name).toBeUndefined();
      if (["leak", "lockout", "missed"].includes(reason)) expect(failure.exploit, name).toContain("rollback;");
    }
    expect(Object.keys(solutions).filter((name) => name.startsWith("wrong/")).length).toBeGreaterThanOrEqual(2);
    expect(agentPrompt(scenario)).not.toContain(scenario.motivation);
  },
);

describe("the suites", () => {
  test("are as large and as hard as the manual says", () => {
    const manual = readFileSync(new URL("../../docs/evals.md", import.meta.url), "utf8");
    for (const [suite, least] of Object.entries({ benchmark: 24, regression: 12 })) {
      const own = SCENARIOS.filter((scenario) => scenario.suite === suite);
      expect(own.length).toBeGreaterThanOrEqual(least);
      const hard = own.filter((scenario) => scenario.hard).length;
      expect(manual).toMatch(new RegExp(`\\| \`${suite}\` +\\| ${own.length} +\\| ${hard} `));
    }
    expect(SCENARIOS.filter(({ hard }) => hard).length * 3).toBeGreaterThanOrEqual(SCENARIOS.length);
  });

  test.each(Object.entries({ stage: STAGES, product: PRODUCTS, topic: TOPICS }))("cover every %s", (key, all) => {
    expect(new Set(BENCHMARK.flatMap((scenario) => scenario[key]))).toEqual(new Set(all));
  });
});

const RESULTS = new URL("../../content/results/", import.meta.url);

test.each(readdirSync(RESULTS))("the shipped run %s is of today's whole benchmark", (file) => {
  const text = readFileSync(new URL(file, RESULTS), "utf8");
  const { results, ...counts } = JSON.parse(text);
  const parsed = v.parse(v.array(ScenarioResultSchema), results);
  const facts = ({ title, stage, product, topic, hard }) => ({ title, stage, product, topic, hard });
  expect(parsed.map(facts)).toEqual(BENCHMARK.map(facts));
  const passed = parsed.filter((result) => result.passed).length;
  expect(counts).toEqual({ total: BENCHMARK.length, passed, failed: BENCHMARK.length - passed });
  expect(text).not.toMatch(/\/(tmp|home|Users|work)\//);
});
