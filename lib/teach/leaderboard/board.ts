/** Groups results by agent, and scores and ranks each agent. */
import { PRODUCTS, type ScenarioResult, STAGES, TOPICS } from "../scenarios/results";

export const FACETS = { stage: STAGES, product: PRODUCTS, topic: TOPICS, difficulty: ["ordinary", "hard"] } as const;
export type Facet = keyof typeof FACETS;

export interface FacetGroup {
  readonly facet: Facet;
  readonly value: string;
}

export const GROUPS: readonly FacetGroup[] = (Object.keys(FACETS) as Facet[]).flatMap((facet) =>
  FACETS[facet].map((value) => ({ facet, value })),
);

export type BoardScenario = Pick<
  ScenarioResult,
  "scenario" | "title" | "suite" | "stage" | "product" | "topic" | "hard"
>;

/** One scenario of an entry. `result` is null if the agent didn't run it. */
export interface Line {
  readonly scenario: BoardScenario;
  readonly result: ScenarioResult | null;
}

export interface BoardEntry {
  /** Unique on the board. */
  readonly id: string;
  readonly agent: string;
  readonly isVisitors: boolean;
  /** Null if the run is partial, or if no benchmark is published. */
  readonly rank: number | null;
  /** The lines that count toward the score. */
  readonly benchmark: readonly Line[];
  readonly regression: readonly Line[];
  /** Results that are marked `benchmark`, on scenarios that the published benchmark lacks. */
  readonly others: readonly Line[];
}

export interface Tally {
  readonly passed: number;
  readonly run: number;
  readonly total: number;
}

export function tallyLines(lines: readonly Line[]): Tally {
  const results = lines.flatMap(({ result }) => result ?? []);
  return { passed: results.filter(({ passed }) => passed).length, run: results.length, total: lines.length };
}

export function isIn({ scenario }: Line, group: FacetGroup | null): boolean {
  if (group?.facet === "difficulty") return (group.value === "hard") === (scenario.hard ?? false);
  return group === null || [scenario[group.facet]].flat().some((value) => value === group.value);
}

/** Keeps each agent's latest result on each scenario. */
export function latestOf(results: readonly ScenarioResult[]): ScenarioResult[] {
  const timeOf = ({ timestamp }: ScenarioResult): number => Date.parse(timestamp) || 0;
  const oldestFirst = results.toSorted((a, b) => timeOf(a) - timeOf(b));
  return [...new Map(oldestFirst.map((result) => [JSON.stringify([result.agent, result.scenario]), result])).values()];
}

/**
 * The shipped results say which scenarios there are, and in which suite. Every entry is scored on those, so leaving out
 * the hard ones, or adding easy ones, gains nothing. Whole runs come first, the best at the top.
 */
export function boardOf(shipped: readonly ScenarioResult[], visitors: readonly ScenarioResult[]): BoardEntry[] {
  const published = scenariosOf(shipped);
  const entries = [...entriesOf(shipped, published, false), ...entriesOf(visitors, published, true)];
  const passedBy = (entry: BoardEntry): number => tallyLines(entry.benchmark).passed;
  const isWhole = ({ benchmark }: BoardEntry): boolean =>
    published.length > 0 && benchmark.length > 0 && benchmark.every(({ result }) => result !== null);
  const whole = entries.filter(isWhole);
  const rankOf = (entry: BoardEntry): number => 1 + whole.filter((other) => passedBy(other) > passedBy(entry)).length;
  return entries
    .toSorted(
      (a, b) =>
        Number(isWhole(b)) - Number(isWhole(a)) || passedBy(b) - passedBy(a) || a.agent.localeCompare(b.agent, "en"),
    )
    .map((entry) => ({ ...entry, rank: isWhole(entry) ? rankOf(entry) : null }));
}

function scenariosOf(results: readonly ScenarioResult[]): BoardScenario[] {
  return [...new Map(results.map((result) => [result.scenario, result])).values()].sort(
    (a, b) => STAGES.indexOf(a.stage) - STAGES.indexOf(b.stage) || a.scenario.localeCompare(b.scenario, "en"),
  );
}

function entriesOf(
  results: readonly ScenarioResult[],
  published: readonly BoardScenario[],
  isVisitors: boolean,
): BoardEntry[] {
  const latest = latestOf(results);
  return [...new Set(latest.map(({ agent }) => agent))].map((agent) => {
    const own = latest.filter((result) => result.agent === agent);
    const byScenario = new Map(own.map((result) => [result.scenario, result]));
    const lineOf = (scenario: BoardScenario): Line => ({ scenario, result: byScenario.get(scenario.scenario) ?? null });
    const known = published.length > 0 ? published : scenariosOf(own);
    const knownIds = new Set(known.map(({ scenario }) => scenario));
    const added = scenariosOf(own.filter(({ scenario }) => !knownIds.has(scenario)));
    return {
      id: `${isVisitors ? "yours" : "shipped"}:${agent}`,
      agent,
      isVisitors,
      rank: null,
      benchmark: known.filter(({ suite }) => suite === "benchmark").map(lineOf),
      regression: [...known, ...added].filter(({ suite }) => suite === "regression").map(lineOf),
      others: added.filter(({ suite }) => suite === "benchmark").map(lineOf),
    };
  });
}
