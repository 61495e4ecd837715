import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { cell, sampleReport } from "../test/support/sample-report";
import { createSupervisor } from "./supervisor";

const DONE = sampleReport([cell("ISOLATED")]);
const request = (name) => ({ files: [{ name, text: "" }] });
const pass = (ms = 0) => vi.advanceTimersByTimeAsync(ms);
const outcome = (promise) => promise.catch((error) => `${error.name} ${error.why}`);

/** A supervisor whose engines do nothing until the test makes them. */
function rig(options = {}) {
  const workers = [];
  const runs = [];
  const supervisor = createSupervisor(() => {
    const worker = { terminated: false };
    workers.push(worker);
    return {
      run: ({ request: { files } }, abandoned, emit) =>
        new Promise((finish, fail) => {
          const begin = (key, stage = "loading") =>
            emit({
              kind: "activity",
              activity: { key, stage, label: `step ${key}`, location: { file: "a.sql", line: 3, column: 1 } },
            });
          runs.push({ name: files[0].name, abandoned, emit, begin, finish, fail });
        }),
      terminate: () => {
        worker.terminated = true;
      },
    };
  }, options);
  return { supervisor, runs, terminated: () => workers.map((worker) => worker.terminated) };
}

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test("checks run in order on one worker, and leave no timer behind", async () => {
  const { supervisor, runs, terminated } = rig();
  const reports = Promise.all([supervisor.check(request("a")), supervisor.check(request("b"))]);
  await pass();
  expect(runs.map(({ name }) => name)).toEqual(["a"]);
  runs[0].finish(DONE);
  await pass();
  runs[1].finish(sampleReport([]));
  expect(await reports).toEqual([DONE, sampleReport([])]);
  expect(terminated()).toEqual([false]);
  expect(vi.getTimerCount()).toBe(0);
});

describe("silence", () => {
  test("the step that never ends is abandoned, for this check alone", async () => {
    const { supervisor, runs, terminated } = rig();
    const onResult = vi.fn();
    const checked = supervisor.check(request("a"), { onResult });
    await pass();
    runs[0].begin("fine");
    await pass(19_000);
    runs[0].begin("endless");
    await pass(19_000);
    expect(terminated()).toEqual([false]);

    await pass(2_000);
    expect(terminated()).toEqual([true, false]);
    expect(runs[1].abandoned).toEqual(["endless"]);
    runs[0].emit({ kind: "result", result: cell("ISOLATED") });
    expect(onResult).not.toHaveBeenCalled();
    runs[1].finish(DONE);
    expect(await checked).toEqual(DONE);

    supervisor.check(request("b"));
    await pass();
    expect(runs[2].abandoned).toEqual([]);
  });

  test.each(["starting", "reading"])("%s gets longer", async (stage) => {
    const { supervisor, runs, terminated } = rig({ silenceMs: 1_000 });
    supervisor.check(request("a"));
    await pass();
    runs[0].begin("slow", stage);
    await pass(119_000);
    expect(terminated()).toEqual([false]);
    await pass(2_000);
    expect(terminated()).toEqual([true, false]);
  });

  test("a limit too long for setTimeout doesn't fire at once", async () => {
    const { supervisor, terminated } = rig({ silenceMs: Number.POSITIVE_INFINITY });
    supervisor.check(request("a"));
    await pass(60_000);
    expect(terminated()).toEqual([false]);
  });

  test("after too many restarts, the report names every step and has no verdicts", async () => {
    const { supervisor, runs, terminated } = rig({ maxRestarts: 2 });
    const checked = supervisor.check(request("a"));
    await pass();
    for (const key of ["x", "y", "z"]) {
      runs.at(-1).begin(key);
      await pass(21_000);
    }
    expect(await checked).toMatchObject({
      ok: false,
      results: [],
      diagnostics: ["x", "y", "z"].map((key) => ({
        severity: "error",
        message: `This step never ended, and was stopped after 20 s: step ${key}`,
        location: { line: 3 },
      })),
    });
    expect(terminated()).toEqual([true, true, true]);
  });

  test("a step that hangs although abandoned is not tried a third time", async () => {
    const { supervisor, runs } = rig();
    const checked = supervisor.check(request("a"));
    await pass();
    for (const run of [0, 1]) {
      runs[run].begin("x");
      await pass(21_000);
    }
    expect((await checked).diagnostics).toHaveLength(1);
    expect(runs).toHaveLength(2);
  });
});

describe("failure", () => {
  test("a crash abandons its step, and the report gives the cause", async () => {
    const { supervisor, runs } = rig();
    const checked = supervisor.check(request("a"));
    await pass();
    runs[0].begin("x");
    runs[0].fail(new Error("out of memory"));
    await pass();
    expect(runs[1].abandoned).toEqual(["x"]);
    runs[1].finish(DONE);
    expect((await checked).diagnostics).toMatchObject([
      { severity: "warning", message: "The engine failed at this step: step x (out of memory)" },
    ]);
  });

  test("a worker that died while idle is replaced without a trace", async () => {
    const { supervisor, runs } = rig();
    const checked = supervisor.check(request("a"));
    await pass();
    runs[0].fail(new Error("exited"));
    await pass();
    expect(runs[1].abandoned).toEqual([]);
    runs[1].finish(DONE);
    expect(await checked).toEqual(DONE);
  });

  test("a worker that can't be made gives a report that says why", async () => {
    const supervisor = createSupervisor(() => {
      throw new Error("workers are blocked");
    });
    const { ok, diagnostics } = await supervisor.check(request("a"));
    expect(ok).toBe(false);
    expect(diagnostics).toMatchObject([{ severity: "error", message: expect.stringContaining("workers are blocked") }]);
  });
});

describe("stopping", () => {
  test("aborting a running check terminates its worker, and the next gets a new one", async () => {
    const { supervisor, runs, terminated } = rig();
    const controller = new AbortController();
    const first = outcome(supervisor.check(request("a"), { signal: controller.signal }));
    supervisor.check(request("b"));
    await pass();
    controller.abort();
    await pass();
    expect(await first).toBe("AbortError aborted");
    expect(terminated()).toEqual([true, false]);
    expect(runs[1].name).toBe("b");
  });

  test("aborting a waiting check disturbs no other", async () => {
    const { supervisor, runs, terminated } = rig();
    const controller = new AbortController();
    supervisor.check(request("a"));
    const second = outcome(supervisor.check(request("b"), { signal: controller.signal }));
    await pass();
    controller.abort();
    expect(await second).toBe("AbortError aborted");
    expect(await outcome(supervisor.check(request("c"), { signal: controller.signal }))).toBe("AbortError aborted");
    runs[0].finish(DONE);
    await pass();
    expect(runs).toHaveLength(1);
    expect(terminated()).toEqual([false]);
  });

  test("closing stops every check, now and later", async () => {
    const { supervisor, terminated } = rig();
    const checks = [outcome(supervisor.check(request("a"))), outcome(supervisor.check(request("b")))];
    await pass();
    await supervisor.close();
    checks.push(outcome(supervisor.check(request("c"))));
    expect(await Promise.all(checks)).toEqual(Array(3).fill("AbortError closed"));
    expect(terminated()).toEqual([true]);
    expect(vi.getTimerCount()).toBe(0);
  });
});

describe("superseding", () => {
  async function typing(stage) {
    const made = rig({ graceMs: 1_000 });
    const onActivity = vi.fn();
    const first = outcome(made.supervisor.check(request("a"), { onActivity }));
    await pass();
    made.runs[0].begin("x", stage);
    onActivity.mockClear();
    const second = outcome(made.supervisor.check(request("ab"), { supersede: true }));
    await pass(600);
    made.supervisor.check(request("abc"), { supersede: true });
    expect([await first, await second]).toEqual(["AbortError superseded", "AbortError superseded"]);
    return { ...made, onActivity };
  }

  test("a check that ends within the grace period keeps its worker, and calls no callback", async () => {
    const { runs, terminated, onActivity } = await typing("loading");
    runs[0].begin("y");
    runs[0].finish(DONE);
    await pass(5_000);
    expect(runs.map(({ name }) => name)).toEqual(["a", "abc"]);
    expect(terminated()).toEqual([false]);
    expect(onActivity).not.toHaveBeenCalled();
  });

  test("neither more typing nor more progress extends the grace period", async () => {
    const { runs, terminated } = await typing("loading");
    runs[0].begin("y");
    await pass(500);
    expect(terminated()).toEqual([true, false]);
    expect(runs[1]).toMatchObject({ name: "abc", abandoned: [] });
  });

  test("the grace period begins only once Postgres has started", async () => {
    const { runs, terminated } = await typing("starting");
    await pass(10_000);
    expect(terminated()).toEqual([false]);
    runs[0].begin("y");
    await pass(1_100);
    expect(terminated()).toEqual([true, false]);
  });
});
