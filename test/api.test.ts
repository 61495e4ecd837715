/** The built library, imported by its name from a user's project, on the real engine. */
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { Analyzer } from "../cli/index";
import { installedPackage, ROOT } from "./support/installed-package";

const { project } = installedPackage();
const node = (...args) => promisify(execFile)(process.execPath, args, { cwd: project, timeout: 100_000 });

const fileOf = (name, file) => readFileSync(join(ROOT, "test/cases/basics", name, file), "utf8");
const requestOf = (name) => ({
  files: [{ name: "schema.sql", text: fileOf(name, "schema.sql") }],
  intent: fileOf(name, "app.intent"),
});
const sql = (text) => ({ files: [{ name: "schema.sql", text }] });
const LEAK = requestOf("public-flag-leak");

let hedgerow: typeof import("../cli/index");
let analyzer: Analyzer;
beforeAll(async () => {
  hedgerow = await import(pathToFileURL(createRequire(join(project, "main.js")).resolve("hedgerow")).href);
  analyzer = await hedgerow.createAnalyzer();
});
afterAll(() => analyzer?.close());

test("createAnalyzer is the only value exported", () => {
  expect(Object.keys(hedgerow)).toEqual(["createAnalyzer"]);
});

test("the types resolve, and are not `any`", async () => {
  writeFileSync(
    join(project, "typed.mts"),
    `import { createAnalyzer, type Report, type Verdict } from "hedgerow";
    const analyzer = await createAnalyzer({ timeoutMs: 1000 });
    const report: Report = await analyzer.check({ files: [{ name: "a.sql", text: "" }] });
    export const verdicts: Verdict[] = report.results.map((cell) => cell.verdict);
    // @ts-expect-error
    await analyzer.check({ files: [], platform: "mysql" });`,
  );
  const tsc = join(ROOT, "node_modules/typescript/bin/tsc");
  const flags = ["--ignoreConfig", "--noEmit", "--strict", "--module", "nodenext", "--target", "es2022"];
  expect((await node(tsc, ...flags, "typed.mts").catch((failure) => failure)).stdout).toBe("");
});

test("a check tells of its progress, and of a plain leak before it starts on the other tables", async () => {
  const safe =
    "create table a (user_id uuid); alter table a enable row level security; create policy own on a using (user_id = auth.uid());";
  const events = [];
  const report = await analyzer.check(sql(`${safe} create table z (user_id uuid);`), {
    onProgress: ({ label }) => events.push(label),
    onFinding: (finding) => events.push(finding),
  });
  const found = events.filter((event) => typeof event !== "string");
  expect(found.map(({ title }) => title).sort()).toEqual(
    report.findings
      .filter(({ verdict }) => verdict === "VULNERABLE")
      .map(({ title }) => title)
      .sort(),
  );
  expect(events.indexOf(found[0])).toBeLessThan(events.indexOf("Checking public.a select"));
});

test("a leak by a plain statement comes before one through a function, whichever table looks worse", async () => {
  const schema = `create table a (user_id uuid not null, secret text); alter table a enable row level security;
    create policy own on a using (user_id = auth.uid());
    create function all_of_a() returns setof a language sql security definer as 'select * from public.a';
    create table z (user_id uuid not null, secret text); alter table z enable row level security;
    create policy wrong on z for select using (user_id <> auth.uid());`;
  const tables = [];
  await analyzer.check(
    { ...sql(schema), intent: "[a]\ntenant = user_id\n[z]\ntenant = user_id\n" },
    { onFinding: ({ table }) => tables.push(table) },
  );
  expect(tables).toEqual(["public.z", "public.a"]);
});

test("a report has the documented shape, and is plain JSON", async () => {
  const report = await analyzer.check(LEAK);
  expect(report).toMatchObject({
    version: 1,
    ok: false,
    tables_analyzed: 1,
    policies_analyzed: 2,
    counts: { vulnerable: 1, isolated: 3, unknown: 0, broken: 0 },
  });
  expect(report.findings[0]).toMatchObject({
    rule: "tenant-read",
    verdict: "VULNERABLE",
    table: "public.notes",
    command: "select",
    role: "authenticated",
    policy: "read own or public",
    intent_source: "declared",
    location: { file: "schema.sql", line: 9, column: 1 },
    witness: { precondition: expect.stringContaining("is_public") },
    reproduction: expect.stringMatching(/rollback;/i),
    fix: expect.stringMatching(/policy/i),
  });
  expect(JSON.parse(JSON.stringify(report))).toEqual(report);
});

test("concurrent calls each get their own answer, in order", async () => {
  const names = ["and-or-precedence", "and-or-precedence-fixed", "guest-orders-null-owner"];
  const finished = [];
  const reports = await Promise.all(
    names.map((name) => analyzer.check(requestOf(name)).finally(() => finished.push(name))),
  );
  expect(finished).toEqual(names);
  names.forEach((name, index) => {
    const leaks = reports[index].results.filter(({ verdict }) => verdict === "VULNERABLE");
    expect(leaks.map(({ table, command }) => `${table} ${command}`).sort()).toEqual(
      JSON.parse(fileOf(name, "case.json")).vulnerable.sort(),
    );
  });
});

test("no call affects a later one", async () => {
  const before = await analyzer.check(LEAK);
  await analyzer.check(
    sql(`create table notes (id int);
      alter role authenticated bypassrls;
      create or replace function auth.uid() returns uuid language sql as 'select null::uuid';
      commit;
      set session authorization anon;`),
  );
  expect(await analyzer.check(LEAK)).toEqual(before);
});

test.each([
  ["no files", { files: [] }],
  ["SQL with no table", sql("select 1;")],
  ["prose", sql("Dear reader, this is no schema.")],
  ["bad SQL", sql("create tabel 'oops")],
  ["a bad intent", { ...LEAK, intent: "[notse]\nall = public" }],
])("%s gives a report with an error", async (_, request) => {
  const { ok, results, diagnostics } = await analyzer.check(request);
  expect({ ok, results }).toEqual({ ok: false, results: [] });
  expect(diagnostics.map(({ severity }) => severity)).toContain("error");
});

test("a check that never ends can be aborted, and the analyzer goes on", async () => {
  const endless = analyzer.check(sql("do $$ begin loop null; end loop; end $$;"), { signal: AbortSignal.timeout(500) });
  await expect(endless).rejects.toMatchObject({ name: "AbortError" });
  expect((await analyzer.check(LEAK)).counts.vulnerable).toBe(1);
});

test.each(["await analyzer.close();", "// never closed"])("the process ends by itself: %s", async (ending) => {
  const program = `
    import { createAnalyzer } from "hedgerow";
    const analyzer = await createAnalyzer();
    console.log(JSON.stringify((await analyzer.check(${JSON.stringify(LEAK)})).counts.vulnerable));
    ${ending}`;
  expect(await node("--input-type=module", "--eval", program)).toEqual({ stdout: "1\n", stderr: "" });
});
