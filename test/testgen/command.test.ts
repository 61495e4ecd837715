import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hedgerow } from "../support/cli";
import { folderWith } from "../support/folder";
import { saying, serveModel } from "../support/model-api";
import { BOB, byAlice, INTENT, LEAKY, NOTES_SCHEMA } from "./app";

const project = (more = {}) => folderWith({ "schema.sql": NOTES_SCHEMA, "app.intent": INTENT, ...more });
const KEY = "sk-ant-test-key";

test("stores each run, and says what changed since the last", async () => {
  const cwd = project();
  const first = await hedgerow(["test", "schema.sql", "--coverage", "crud"], { cwd });
  expect(first).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/8 passed, 0 failed, of 8 tests, in [\d.]+ s\.\nPolicy branches covered: 1 of 1/),
  });
  const [suite] = readdirSync(join(cwd, "generated/tests"));
  expect(suite).toMatch(/^tests-\d{4}-.*\.json$/);

  writeFileSync(join(cwd, "schema.sql"), `${NOTES_SCHEMA}create policy open on notes for select using (true);`);
  const second = await hedgerow(["test", "schema.sql", "--from", `generated/tests/${suite}`], { cwd });
  expect(second).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/FAIL A signed-in user can't read.*: 1 newly failing\./s),
  });
  expect(["tests", "results"].map((part) => readdirSync(join(cwd, "generated", part)).length)).toEqual([1, 2]);
});

test("git sees no stored run, but still sees the project's own generated files", async () => {
  const cwd = project({ "generated/types.ts": "" });
  await hedgerow(["test", "schema.sql", "--coverage", "basic"], { cwd });
  const git = (...args) => execFileSync("git", args, { cwd, encoding: "utf8" });
  git("init", "-q");
  expect(git("ls-files", "--others", "--exclude-standard", "generated")).toBe("generated/types.ts\n");

  writeFileSync(join(cwd, "generated/.gitignore"), "");
  await hedgerow(["test", "schema.sql", "--coverage", "basic"], { cwd });
  expect(git("ls-files", "--others", "--exclude-standard", "generated/tests").trim().split("\n")).toHaveLength(2);
});

test("--json prints the results alone, and --pgtap the suite alone", async () => {
  const cwd = project({ "schema.sql": LEAKY });
  const { stdout, status } = await hedgerow(["test", "schema.sql", "--json", "--coverage", "basic", "--out", "here"], {
    cwd,
  });
  expect([status, JSON.parse(stdout)]).toMatchObject([
    1,
    { version: 1, total: 4, passed: 3, failed: 1, changes: null },
  ]);
  expect(await hedgerow(["test", "schema.sql", "--pgtap", "--coverage", "crud"], { cwd })).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^-- Tests.*plan\(8\).*rollback;\n$/s),
  });
  expect(readdirSync(cwd).sort()).toEqual(["app.intent", "here", "schema.sql"]);
});

test.each([
  ["--count 0", /whole number/],
  ["--coverage all", /basic, crud or edge/],
  ["--table nots", /nearest is "notes"/],
  ["--from app.intent", /app.intent.* is not JSON/],
  ["--prompt bad.txt", /needs --ai/],
  ["--ai --prompt bad.txt", /bad.txt:2: there is no \{\{rows\}\}/],
  ["--live", /has no DATABASE_URL/],
])("test %s exits 2", async (line, message) => {
  const { status, stdout, stderr } = await hedgerow(["test", "schema.sql", ...line.split(" ")], {
    cwd: project({ "bad.txt": "{{table}}\n{{rows}}" }),
  });
  expect([status, stdout + stderr]).toEqual([2, expect.stringMatching(message)]);
});

test("init stores credentials in a private file that git ignores, and shows neither", async () => {
  const cwd = project({ ".gitignore": "dist", ".env.rls-test": "OTHER=1\nANTHROPIC_API_KEY=old\n" });
  const { stdout, stderr, status } = await hedgerow(["init", "--credentials"], {
    cwd,
    stdin: `${KEY}\npostgres://me:pw@db/app\n`,
  });
  expect([status, stdout + stderr]).toEqual([0, expect.not.stringMatching(/sk-ant|postgres:/)]);
  expect(readFileSync(join(cwd, ".env.rls-test"), "utf8")).toBe(
    `OTHER=1\nANTHROPIC_API_KEY='${KEY}'\nDATABASE_URL='postgres://me:pw@db/app'\n`,
  );
  expect(statSync(join(cwd, ".env.rls-test")).mode & 0o777).toBe(0o600);
  expect(readFileSync(join(cwd, ".gitignore"), "utf8")).toBe("dist\n.env.rls-test\n");
});

describe("--ai, against a stand-in for the API", () => {
  async function withModel(reply, args = [], files = { ".env.rls-test": `ANTHROPIC_API_KEY=${KEY}` }) {
    const { requests, env } = await serveModel(reply);
    const run = await hedgerow(["test", "schema.sql", "--ai", "--json", "--coverage", "basic", ...args], {
      cwd: project(files),
      env,
    });
    expect(run.stdout + run.stderr).not.toContain(KEY);
    return { ...run, requests, results: JSON.parse(run.stdout) };
  }

  test("cases that agree with the intent run, one that contradicts it is marked, and a bad one is left out", async () => {
    const cases = [
      byAlice({ description: "agrees", queryParams: { id: "eq.2" }, expectedRows: [] }),
      byAlice({ description: "contradicts", method: "POST", body: { id: 3, user_id: BOB }, expectedStatus: 201 }),
      byAlice({ description: "refused otherwise", queryParams: { id: "gt.1" }, expectedStatus: 403 }),
      byAlice({ caller: { role: "postgres" } }),
      { method: "GET" },
    ];
    const { results, status, stderr, requests } = await withModel(
      saying(`Here:\n\`\`\`json\n${JSON.stringify(cases)}\n\`\`\``),
    );
    expect(results.details.slice(4)).toMatchObject([
      { error: null, test: { description: "agrees", source: "model" } },
      { todo: expect.stringContaining("denies it"), test: { contradictsIntent: true } },
      { error: null, test: { expectedStatus: 200 } },
    ]);
    expect([status, results.notes]).toEqual([
      0,
      [expect.stringMatching(/case 4.*postgres/), expect.stringMatching(/case 5/)],
    ]);
    expect(stderr).toMatch(/Sending 1 prompt.*public\.notes.*No row is sent/);
    expect(requests).toMatchObject([
      {
        key: `Bearer ${KEY}`,
        messages: [{ content: expect.stringMatching(/Propose 4 tests.*create table public\.notes.*policy own/s) }],
      },
    ]);
  });

  test("the model and the template can be changed, and the allowance follows the count", async () => {
    const files = { ".env.rls-test": `ANTHROPIC_API_KEY=${KEY}`, "mine.txt": "{{count}} for {{ table }}" };
    const few = await withModel(saying("[]"));
    const many = await withModel(saying("[]"), ["--model", "other", "--prompt", "mine.txt", "--count", "9"], files);
    expect(many.requests).toMatchObject([{ model: "other", messages: [{ content: "9 for public.notes" }] }]);
    expect(many.requests[0].max_tokens).toBeGreaterThan(few.requests[0].max_tokens);
  });

  const AGREES = byAlice({ description: "agrees", queryParams: { id: "eq.2" }, expectedRows: [] });

  test("there is room to think, and a long reply is streamed", async () => {
    const { requests, results } = await withModel(saying(JSON.stringify([AGREES])), ["--count", "11"]);
    expect(requests).toMatchObject([{ stream: true, max_tokens: 12_000 + 2_000 + 11 * 700 }]);
    expect(results.details.at(-1)).toMatchObject({ error: null, test: { source: "model" } });
  });

  test.each(["max_tokens", "model_context_window_exceeded"])(
    "a reply that stops at %s keeps its whole cases",
    async (reason) => {
      const whole = JSON.stringify([AGREES, { ...AGREES, description: "cut", queryParams: { id: "eq.3" } }]);
      const { results } = await withModel(saying(`Cases [1, 2]:\n\`\`\`json\n${whole.slice(0, -3)}`, reason));
      expect(results.details.slice(4).map(({ test }) => test.description)).toEqual(["agrees"]);
      expect(results.notes).toEqual([expect.stringContaining("public.notes was cut off")]);
    },
  );

  test.each([
    [
      /declined the request \(cyber\)\. No\./,
      saying(JSON.stringify([AGREES]), "refusal", { category: "cyber", explanation: "No." }),
      undefined,
    ],
    [/cut off at 16800 tokens, before it had begun/, saying("", "max_tokens"), undefined],
    [/no API key/, saying("[]"), {}],
    [/rate limit/, { status: 429, body: {} }, undefined],
    [/refused the key/, { status: 401, body: {} }, undefined],
    [/The API failed.*\*\*\*/, { status: 400, body: { error: { message: KEY } } }, undefined],
    [/cut off/, saying('[{"description"', "max_tokens"), undefined],
    [/not a JSON array/, saying("Sorry."), undefined],
    [/no text/, { status: 200, body: {} }, undefined],
  ])("says %s, and still runs the solver's tests", async (message, reply, files) => {
    const { results, status, stderr } = await withModel(reply, [], files);
    expect([status, results.passed, stderr]).toEqual([0, 4, expect.stringMatching(message)]);
  });
});
