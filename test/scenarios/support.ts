import { loadScenarios, shippedScenarios } from "../../cli/eval/scenarios";
import type { Score } from "../../lib/teach/scenarios/results";
import { type Scorer, scorerFor } from "../../lib/teach/scenarios/score";
import type { Scenario } from "../../lib/teach/scenarios/types";
import { sharedEngine } from "../support/engine";

export const SCENARIOS = await loadScenarios(shippedScenarios(), "content/scenarios");

export function scenarioNamed(id: string): Scenario {
  const scenario = SCENARIOS.find((each) => each.id === id);
  if (!scenario) throw new Error(`There is no scenario ${id}`);
  return scenario;
}

export function scorerOn(scenario: Scenario): Scorer {
  return scorerFor(scenario, async (operation, request) => (await sharedEngine()).run({ operation, request }));
}

export const failedIn = ({ checks }: Pick<Score, "checks">) => checks.filter(({ passed }) => !passed);
