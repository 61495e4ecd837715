import { afterEach, beforeEach, expect, test, vi } from "vitest";
import type { CellResult, CheckRequest, Report } from "../../lib/core/types";
import type { CheckOptions } from "../../workers/supervisor";
import { Checker, currentReport } from "./checker";
import { fromText } from "./workspace";

const report = (tables_analyzed: number) => ({ tables_analyzed, results: [] }) as Report;
const cell = { table: "public.notes", command: "select", verdict: "ISOLATED" } as CellResult;

/** A checker whose checks end when, and in the order that, the test says. */
function setUp() {
  const calls: { request: CheckRequest; options: CheckOptions; finish: (report: Report) => void }[] = [];
  const check = (request: CheckRequest, options: CheckOptions = {}) =>
    new Promise<Report>((finish) => calls.push({ request, options, finish }));
  const supersede = vi.fn();
  return {
    calls,
    supersede,
    checker: new Checker({ check, supersede }, { request: fromText("opening"), report: report(0) }),
  };
}

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

test("a burst of typing is checked once, and its first key makes the report stale", async () => {
  const { calls, checker } = setUp();
  checker.edit(fromText("a"));
  expect(currentReport(checker.getState())).toBeNull();
  checker.edit(fromText("ab"));
  await vi.runAllTimersAsync();
  expect(calls.map(({ request }) => request.files[0]?.text)).toEqual(["ab"]);
});

test("a check that an edit has superseded changes no state", async () => {
  const { calls, checker } = setUp();
  checker.open(fromText("old"));
  checker.edit(fromText("new"));
  calls[0]?.options.onResult?.(cell);
  await vi.runAllTimersAsync();
  expect(checker.getState().streamed).toEqual([]);

  calls[1]?.finish(report(2));
  calls[0]?.finish(report(1));
  await vi.runAllTimersAsync();
  expect(currentReport(checker.getState())).toEqual(report(2));
});

test("verdicts stream in, once each, and stay when the check is stopped", async () => {
  const { calls, checker } = setUp();
  checker.edit(fromText("slow"));
  await vi.runAllTimersAsync();
  calls[0]?.options.onResult?.(cell);
  calls[0]?.options.onResult?.(cell);
  await vi.runAllTimersAsync();
  checker.stop();
  calls[0]?.finish(report(1));
  await vi.runAllTimersAsync();

  expect(calls[0]?.options.signal?.aborted).toBe(true);
  expect(checker.getState()).toMatchObject({ phase: { kind: "stopped" }, checked: null, streamed: [cell] });
});

test("a problem that came just before the stop is kept, and never shown for another text", async () => {
  const { calls, checker } = setUp();
  const finding = { title: "A leak" };
  checker.open(fromText("slow"));
  calls[0]?.options.onFinding?.(finding);
  checker.stop();
  expect(checker.getState()).toMatchObject({ phase: { kind: "stopped" }, found: [finding] });

  checker.edit(fromText("other"));
  checker.stop();
  expect(checker.getState()).toMatchObject({ phase: { kind: "stopped" }, found: [] });
});

test("problems outlive an engine that gives up", async () => {
  const { calls, checker } = setUp();
  checker.open(fromText("huge"));
  calls[0]?.options.onFinding?.({ title: "A leak" });
  calls[0]?.finish(report(0));
  await vi.runAllTimersAsync();
  expect(checker.getState().found).toHaveLength(1);
});

test("a blank schema is not run, and keeps no report", async () => {
  const { calls, checker } = setUp();
  checker.edit(fromText(" \n"));
  await vi.runAllTimersAsync();
  expect(calls).toEqual([]);
  expect(checker.getState()).toMatchObject({ phase: { kind: "idle" }, checked: null });
});

test("emptying the editor ends the running check without terminating its worker", () => {
  const { calls, supersede, checker } = setUp();
  checker.open(fromText("slow"));
  checker.edit(fromText(""));
  expect(supersede).toHaveBeenCalledOnce();
  expect(calls[0]?.options.signal?.aborted).toBe(false);
});
