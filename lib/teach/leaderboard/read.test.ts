import { expect, test } from "vitest";
import { LEAKING, PASSING, sampleResult } from "../../../test/support/sample-results";
import { BadResults, readResults } from "./read";

const good = sampleResult({}, [LEAKING], [PASSING]);
const runOf = (...results: unknown[]) => ({ total: 99, passed: 99, failed: 0, results });

test("one result and a whole run are both read, and unknown fields are ignored", () => {
  expect(readResults(`\ufeff${JSON.stringify({ ...good, later: 1 })}`)).toEqual([good]);
  expect(readResults(JSON.stringify(runOf(good, good)))).toEqual([good, good]);
});

test.each<[string, unknown]>([
  ["not valid JSON", undefined],
  ["not a result of `hedgerow eval`", null],
  ["not a result of `hedgerow eval`", { name: "my-app", version: 1 }],
  ["no results", runOf()],
  ["format 2, from a newer Hedgerow", { ...good, version: 2 }],
  ["`agent` is missing", { ...good, agent: undefined }],
  [
    '`results.1.stage` should be "build", "deploy", "investigate" or "resolve".',
    runOf(good, { ...good, stage: "ship" }),
  ],
  ["`attempts` is empty", { ...good, attempts: [] }],
  ["contradicts", { ...good, checks: [LEAKING] }],
  ["contradicts", sampleResult({}, [{ ...PASSING, unknown: true }])],
  ["contradicts", sampleResult({}, [])],
  ["contradicts", { ...good, attempts: good.attempts.toReversed() }],
])("a file is refused: %s", (reason, data) => {
  const read = () => readResults(JSON.stringify(data) ?? "{");
  expect(read).toThrow(BadResults);
  expect(read).toThrow(reason);
});
