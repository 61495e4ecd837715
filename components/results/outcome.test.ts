import { expect, test } from "vitest";
import type { CellResult, Diagnostic, Finding, Report } from "../../lib/core/types";
import { failedToLoad, headlineOf, reportOutcome } from "./outcome";

const counts = { vulnerable: 0, isolated: 1, unknown: 0, broken: 0, info: 0 };
const proved = {
  ok: true,
  counts,
  results: [{ intent_source: "declared" } as CellResult],
  findings: [],
  questions: [],
  diagnostics: [],
} as unknown as Report;
const error = (source: Diagnostic["source"]): Diagnostic => ({
  severity: "error",
  source,
  message: "",
  location: null,
});

test.each<[string, Partial<Report>, string]>([
  ["every cell proved", {}, "ISOLATED"],
  ["an unknown cell", { counts: { ...counts, unknown: 1 } }, "UNKNOWN"],
  ["a statement that failed", { diagnostics: [error("sql")] }, "UNKNOWN"],
  ["a broken cell beside an unknown one", { counts: { ...counts, unknown: 1, broken: 1 } }, "BROKEN"],
  ["a leak that belongs to no cell", { findings: [{ verdict: "VULNERABLE" } as Finding] }, "VULNERABLE"],
])("the headline for %s", (_, change, verdict) => {
  expect(headlineOf({ ...proved, ...change }).verdict).toBe(verdict);
});

test.each([
  [[], "no-tables"],
  [[error("sql")], "no-tables"],
  [[error("sql"), error("intent")], "bad-intent"],
  [[{ ...error("sql"), location: { file: "schema.sql", line: 1, column: 1 } }, error("sql")], "bad-sql"],
  [[error("analysis")], "failed"],
])("a report with no cells and %j is %s", (diagnostics, outcome) => {
  expect(reportOutcome({ ...proved, results: [], diagnostics })).toBe(outcome);
});

test("SQL that was refused as a whole is not said to have no table", () => {
  expect(failedToLoad({ ...proved, diagnostics: [error("sql")] })).toBe(false);
  expect(failedToLoad({ ...proved, diagnostics: [error("sql"), error("sql")] })).toBe(true);
});
