import { readFileSync } from "node:fs";
import { join } from "node:path";
import { strToU8, zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import { LIMITS } from "../../lib/core/limits";
import { CATALOG_QUERY } from "../../lib/schema/input/catalog-query";
import { hedgerow } from "../support/cli";
import { analyse, check, findingOn, verdictsOf } from "../support/engine";
import { folderWith } from "../support/folder";
import { APP, APP_INTENT, APP_VERDICTS, POLICIES, SKETCH, TABLES } from "./app";

async function checked(files, ...args) {
  const { stdout, ...rest } = await hedgerow(["check", ...args, "--json"], { cwd: folderWith(files) });
  return { ...rest, report: stdout && JSON.parse(stdout) };
}

const crlf = (text) => text.replaceAll("\n", "\r\n");

test.each([
  ["CRLF", (text) => crlf(text)],
  ["a UTF-8 BOM", (text) => `\ufeff${text}`],
  ["UTF-16 from PowerShell", (text) => Buffer.from(`\ufeff${crlf(text)}`, "utf16le")],
  ["UTF-16 with no BOM", (text) => Buffer.from(text, "utf16le")],
  ["big-endian UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
  ["Windows-1252", (text) => Buffer.from(text, "latin1")],
])("a schema and an intent saved with %s", async (_, save) => {
  const { report } = await checked({ "a.sql": save(APP), "app.intent": save(APP_INTENT) }, "a.sql");
  expect(verdictsOf(report)).toEqual(APP_VERDICTS);
  expect(findingOn(report, "posts select")).toMatchObject({ policy: "read | publié", location: { line: 11 } });
});

describe("a chat answer", () => {
  const answer = (sql) =>
    `Sure! Here's the schema:\n\n\`\`\`sql\n${TABLES}\`\`\`\n\nNext, the policies:\n\n\`\`\`\n${sql}\`\`\`\n\nIn your app:\n\n\`\`\`js\nawait supabase.from("posts").select();\n\`\`\`\n`;

  test("is read without its prose, and keeps its line numbers", async () => {
    const report = await analyse(answer(POLICIES), APP_INTENT);
    expect(verdictsOf(report)).toEqual(APP_VERDICTS);
    expect(findingOn(report, "posts select")?.location?.line).toBe(19);
  });

  test("may have curly quotes and non-breaking spaces", async () => {
    const curly = POLICIES.replace("'publié'", "‘publié’")
      .replace('"only drafts"', "“only drafts”")
      .replaceAll(" on ", "\u00a0on\u00a0");
    expect(await check(answer(curly), APP_INTENT)).toEqual(APP_VERDICTS);
  });
});

describe("a project", () => {
  const project = {
    "apps/web/supabase/migrations/9_tables.sql": TABLES,
    "apps/web/supabase/migrations/10_policies.sql": POLICIES,
    "apps/web/supabase/migrations/10_policies.down.sql": "drop table posts;",
    "apps/web/supabase/tests/rls.sql": "alter table posts disable row level security;",
    "apps/web/supabase/functions/send-mail/index.ts": "",
    "node_modules/x/supabase/migrations/1.sql": "create table stray ();",
    "hedgerow.intent": APP_INTENT,
  };
  const zip = (files) =>
    zipSync(Object.fromEntries(Object.entries(files).map(([name, text]) => [`app-main/${name}`, strToU8(text)])));

  test.each([
    ["folder", project, "."],
    ["zip", { "app.zip": zip(project) }, "app.zip"],
  ])("is read from a %s, with an account of what was and wasn't checked", async (_, files, path) => {
    const { report, stderr } = await checked(files, path);
    expect(verdictsOf(report)).toEqual(APP_VERDICTS);
    expect(stderr).toMatch(/9_tables\.sql, .*10_policies\.sql\nLeft out: .*down\.sql \(rollback\)/);
    expect(report.assumptions.filter((text) => /service key.*send-mail/.test(text))).toHaveLength(1);
  });

  test("has its config.toml obeyed", async () => {
    const files = {
      "supabase/migrations/1.sql": `${TABLES}create schema api; grant usage on schema api to anon;
        create function api.everything() returns setof public.posts language sql security definer as 'select * from public.posts';`,
      "hedgerow.intent": APP_INTENT,
    };
    const verdict = async (config) =>
      verdictsOf((await checked({ ...files, "supabase/config.toml": config }, ".")).report)["posts select"];
    expect(await verdict('[api]\nschemas = ["public"]')).toBe("ISOLATED");
    expect(await verdict('[api]\nschemas = ["public", "api"]')).toBe("VULNERABLE");

    const open = { "supabase/migrations/1.sql": "create table notes (user_id uuid references auth.users);" };
    expect((await checked(open, ".")).status).toBe(1);
    expect(
      (await checked({ ...open, "supabase/config.toml": "[api]\nauto_expose_new_tables = false" }, ".")).status,
    ).toBe(0);
  });

  test.each([
    ["a zip that is cut off", { "a.zip": zip(project).slice(0, 200) }, "a.zip", /a\.zip/],
    ["a zip with no SQL", { "a.zip": zip({ "index.html": "" }) }, "a.zip", /no schema files/],
    ["a config that is no TOML", { ...project, "apps/web/supabase/config.toml": "[api\n" }, ".", /config\.toml/],
  ])("%s is refused by name", async (_, files, path, message) => {
    const { status, stderr } = await checked(files, path);
    expect(status).toBe(2);
    expect(stderr).toMatch(message);
    expect(stderr).not.toContain("internal error");
  });
});

test('"Copy as SQL" alone proves nothing, and blames nobody for RLS being off', async () => {
  const report = await analyse(SKETCH, APP_INTENT);
  expect(new Set(Object.values(verdictsOf(report)))).toEqual(new Set(["UNKNOWN incomplete-schema"]));
  expect(report.diagnostics.map(({ message }) => message).join()).toContain("catalog query");
});

test("the catalog query, pasted in place of its result, is told apart", async () => {
  const { results, diagnostics } = await analyse(CATALOG_QUERY);
  expect(results).toEqual([]);
  expect(diagnostics[0].message).toContain("This is the catalog query itself");
});

test("what migrations expect of the platform loads, and leaves the proofs standing", async () => {
  const platform = `
    create extension if not exists vector with schema extensions;
    create extension if not exists pg_net; create extension if not exists pg_cron; create extension if not exists pg_trgm;
    create extension if not exists postgis; create extension if not exists pg_graphql; create extension if not exists pg_stat_statements;
    alter table posts add embedding vector(3), add place geography(point, 4326);
    create index on posts using hnsw (embedding vector_cosine_ops);
    alter publication supabase_realtime add table posts;
    select cron.schedule('ping', '* * * * *', $$select net.http_post(url := 'https://example.com')$$);
    select vault.create_secret('value', 'name');
    grant usage on schema public to supabase_auth_admin;
    select count(*) from auth.identities, auth.sessions, auth.mfa_factors, realtime.messages;
    select raw_app_meta_data, last_sign_in_at, phone, banned_until from auth.users;`;
  expect(await check(APP + platform, APP_INTENT)).toEqual(APP_VERDICTS);
});

test("a failed seed and a repeated CREATE withhold no proof, and a failed policy only its own table's", async () => {
  const harmless = `${APP}${POLICIES}insert into "Teams" (owner_id) values (gen_random_uuid());`;
  expect(verdictsOf(await analyse(harmless, APP_INTENT))).toEqual(APP_VERDICTS);
  const gap = verdictsOf(
    await analyse(`${APP}create policy admins on posts for delete using (is_admin());`, APP_INTENT),
  );
  expect(gap).toMatchObject({ "posts delete": "UNKNOWN incomplete-schema", "Teams select": "ISOLATED" });
});

test("user ids may be text, from another identity provider", async () => {
  const app = (using) => `create table notes (id int primary key, user_id text not null default auth.jwt() ->> 'sub');
    alter table notes enable row level security; create policy own on notes to authenticated using (${using});`;
  expect((await check(app("user_id = (select auth.jwt() ->> 'sub')")))["notes delete"]).toBe("ISOLATED");
  expect((await check(app("auth.jwt() ->> 'sub' is not null")))["notes delete"]).toBe("VULNERABLE");
});

describe("init", () => {
  const PROFILES = `create table profiles (id uuid primary key references auth.users, username text);
    alter table profiles enable row level security; create policy everyone on profiles for select using (true);`;

  test.each([
    ["yes", 0, "ISOLATED"],
    ["no", 1, "VULNERABLE"],
  ])("writes the answer %s, and keeps what the file had", async (answer, status, verdict) => {
    const cwd = folderWith({ "a.sql": PROFILES, "hedgerow.intent": "# Ours\n" });
    const asked = await hedgerow(["init", "a.sql"], { cwd, stdin: `${answer}\n` });
    expect(asked.stdout).toMatch(/Anyone on the internet can read other people's profiles\. Is that\s+meant\?/);
    expect(readFileSync(join(cwd, "hedgerow.intent"), "utf8")).toMatch(/^# Ours\n/);
    const after = await hedgerow(["check", "a.sql", "--json"], { cwd });
    expect([after.status, verdictsOf(JSON.parse(after.stdout))["profiles select"]]).toEqual([status, verdict]);
  });

  test("--yes writes what was inferred and proved, and leaves doubts open", async () => {
    const cwd = folderWith({ "a.sql": PROFILES });
    expect(await hedgerow(["init", "a.sql", "--yes"], { cwd })).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("Still open: 1 question"),
    });
    const { results } = JSON.parse((await hedgerow(["check", "a.sql", "--json"], { cwd })).stdout);
    expect(results.map(({ verdict, intent_source }) => `${verdict} ${intent_source}`)).toEqual([
      "UNKNOWN inferred",
      ...Array(3).fill("ISOLATED declared"),
    ]);
  });
});

test("a catalog's header in a folder of migrations doesn't take the default grants away", async () => {
  const header = "-- hedgerow catalog 1, supabase, PostgreSQL 17\nselect 1;\n-- end of hedgerow catalog, 1 lines\n";
  const open = "create table notes (id int primary key, user_id uuid not null references auth.users);";
  for (const name of ["001_first.sql", "003_last.sql"]) {
    const { report } = await checked(
      { [`supabase/migrations/${name}`]: header, "supabase/migrations/002_notes.sql": open },
      ".",
    );
    expect(verdictsOf(report)["notes select"], name).toBe("VULNERABLE");
  }
});

test("an intent past the limit is refused, as are tables that a loop makes", async () => {
  const errorsOf = async (...input) => (await analyse(...input)).diagnostics.map(({ message }) => message);
  expect(await errorsOf(APP, "#".repeat(LIMITS.inputSize + 1))).toEqual([
    expect.stringContaining("the limit is 50 MB"),
  ]);
  const allowed = LIMITS.tables;
  Object.assign(LIMITS, { tables: 3 });
  const loop = "do $$ begin for n in 1..4 loop execute format('create table t%s ()', n); end loop; end $$";
  const errors = await errorsOf(loop).finally(() => Object.assign(LIMITS, { tables: allowed }));
  expect(errors).toEqual(["The SQL makes 4 tables, and the limit is 3. Nothing was checked."]);
});
