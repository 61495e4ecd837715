import { expect, test, vi } from "vitest";
import { sampleReport } from "../test/support/sample-report";
import { createSupervisor } from "../workers/supervisor";
import { createAnalyzer } from "./analyzer";
import { guardedAnalyzer } from "./guarded-analyzer";

function rig() {
  const engine = { run: vi.fn(async () => sampleReport([])), terminate: vi.fn() };
  return { engine, analyzer: guardedAnalyzer(createSupervisor(() => engine)) };
}

const files = [{ name: "a.sql", text: "" }];

test.each([
  [undefined, "request must be an object, but is undefined."],
  ["create table t ()", 'request must be an object, but is "create table t ()".'],
  [{}, "request.files must be an array of { name, text }, but is undefined."],
  [{ files: ["a.sql"] }, 'request.files[0] must be an object, but is "a.sql".'],
  [{ files: Array(1) }, "request.files[0] must be an object, but is undefined."],
  [{ files: [...files, { text: "" }] }, "request.files[1].name must be a string, but is undefined."],
  [{ files: [{ name: "a", text: Buffer.from("") }] }, "request.files[0].text must be a string, but is bytes."],
  [{ files, intent: {} }, "request.intent must be a string, but is an object."],
  [{ files, platform: "mysql" }, 'request.platform must be "supabase" or "postgres", but is "mysql".'],
  [{ files, defaultGrants: "false" }, 'request.defaultGrants must be true or false, but is "false".'],
  [{ files, intnet: "" }, 'request has no field "intnet".'],
])("a malformed request is refused: %j", async (request, message) => {
  const { analyzer, engine } = rig();
  const error = await analyzer.check(request).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(TypeError);
  expect(error.message).toContain(message);
  expect(engine.run).not.toHaveBeenCalled();
});

test.each([null, { timeoutMs: 0 }, { timeoutMs: Number.NaN }, { timeoutMs: "5" }, { timeout: 5 }])(
  "malformed options are refused: %j",
  async (options) => {
    await expect(createAnalyzer(options)).rejects.toBeInstanceOf(TypeError);
  },
);

test("a request is copied when the call is made", async () => {
  const { analyzer, engine } = rig();
  const request = { files: [{ name: "a.sql", text: "before", onChange: () => {} }], intent: null };
  const checked = analyzer.check(request);
  request.files[0].text = "after";
  await checked;
  expect(engine.run.mock.calls[0][0].request).toEqual({ files: [{ name: "a.sql", text: "before" }] });
});

test("a fix's budget reaches the engine", async () => {
  const { analyzer, engine } = rig();
  await analyzer.fix({ files, budget: 30 });
  expect(engine.run.mock.calls[0][0].request).toEqual({ files, budget: 30 });
});

test("a signal stops its call", async () => {
  await expect(rig().analyzer.check({ files }, { signal: AbortSignal.abort() })).rejects.toThrow("aborted");
});

test("closing lets earlier calls finish, and refuses later ones", async () => {
  const { analyzer, engine } = rig();
  const calls = [analyzer.check({ files }), analyzer.check({ files })];
  const closed = analyzer.close();
  await expect(analyzer.check({ files })).rejects.toThrow("The analyzer was closed.");
  await Promise.all([closed, analyzer.close()]);
  expect(await Promise.all(calls)).toEqual([sampleReport([]), sampleReport([])]);
  expect(engine.terminate).toHaveBeenCalledOnce();
});
