import { expect, test } from "vitest";
import { LEAKING, PASSING, sampleResult } from "../../../test/support/sample-results";
import type { ScenarioResult } from "../scenarios/results";
import { type BoardEntry, boardOf, type Facet, isIn, tallyLines } from "./board";

const SCENARIOS: Record<string, Partial<ScenarioResult>> = {
  a: { product: ["database", "auth"] },
  b: { stage: "resolve", hard: true },
  r: { suite: "regression" },
};

/** A capital letter is a pass of that scenario, and a small one a failure. */
function run(agent: string, letters: string, fields: Partial<ScenarioResult> = {}) {
  return [...letters].map((letter) => {
    const scenario = letter.toLowerCase();
    return sampleResult({ agent, scenario, ...SCENARIOS[scenario], ...fields }, [
      letter === scenario ? LEAKING : PASSING,
    ]);
  });
}

const summaryOf = ({ rank, id, benchmark }: BoardEntry) => {
  const { passed, run: ran, total } = tallyLines(benchmark);
  return `${rank ?? "-"} ${id} ${passed}/${total}, ran ${ran}`;
};
const SHIPPED = [...run("idle", "abR"), ...run("fixer", "Abr")];

test("only the benchmark suite ranks, and equals share a rank", () => {
  expect(boardOf(SHIPPED, run("mine", "aBR")).map(summaryOf)).toEqual([
    "1 shipped:fixer 1/2, ran 2",
    "1 yours:mine 1/2, ran 2",
    "3 shipped:idle 0/2, ran 2",
  ]);
});

test("a partial run is scored on the whole benchmark, and has no rank", () => {
  expect(boardOf(SHIPPED, run("mine", "A")).map(summaryOf).at(-1)).toBe("- yours:mine 1/2, ran 1");
});

test("a visitor's labels and extra scenarios don't move the score", () => {
  const mine = boardOf(SHIPPED, run("mine", "abRX", { suite: "benchmark" })).find(({ isVisitors }) => isVisitors);
  expect(mine && summaryOf(mine)).toBe("2 yours:mine 0/2, ran 2");
  expect(mine?.others.map(({ scenario }) => scenario.scenario)).toEqual(["x"]);
});

test("regression results show as such, even if none is shipped", () => {
  const [mine] = boardOf(run("idle", "ab"), run("mine", "ABR"));
  expect(tallyLines(mine?.regression ?? [])).toEqual({ passed: 1, run: 1, total: 1 });
  expect(mine?.others).toEqual([]);
});

test("a visitor can't add to a shipped entry by taking its name", () => {
  expect(boardOf(SHIPPED, run("idle", "AB")).map(summaryOf)).toEqual([
    "1 yours:idle 2/2, ran 2",
    "2 shipped:fixer 1/2, ran 2",
    "3 shipped:idle 0/2, ran 2",
  ]);
});

test("a scenario counts once, by its latest result", () => {
  const twice = [...run("mine", "a", { timestamp: "2026-02-01T00:00:00Z" }), ...run("mine", "AA")];
  expect(boardOf(SHIPPED, twice).map(summaryOf).at(-1)).toBe("- yours:mine 0/2, ran 1");
});

test("with nothing shipped, no run is known to be whole", () => {
  expect(boardOf([], run("mine", "AB")).map(summaryOf)).toEqual(["- yours:mine 2/2, ran 2"]);
});

test("a scenario is in each group that it names", () => {
  const lines = boardOf(SHIPPED, [])[0]?.benchmark ?? [];
  const among = (facet: Facet, value: string) => tallyLines(lines.filter((line) => isIn(line, { facet, value })));
  expect(among("product", "database")).toEqual({ passed: 1, run: 2, total: 2 });
  expect(among("product", "auth")).toEqual({ passed: 1, run: 1, total: 1 });
  expect(among("stage", "resolve")).toEqual({ passed: 0, run: 1, total: 1 });
  expect(among("difficulty", "hard")).toEqual({ passed: 0, run: 1, total: 1 });
  expect(among("difficulty", "ordinary")).toEqual({ passed: 1, run: 1, total: 1 });
});
