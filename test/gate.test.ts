/** The two gates on pull requests: a baseline of accepted findings, and a diff that fails only on harm. */
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { acceptAll, withBaseline } from "../lib/features/baseline/baseline";
import { parseBaseline, printBaseline } from "../lib/features/baseline/file";
import { exitStatus } from "../lib/render/exit-status";
import { hedgerow } from "./support/cli";
import { analyse, cellName, sharedEngine } from "./support/engine";
import { folderWith, repositoryWith } from "./support/folder";

/** An app with one known hole: any signed-in user reads every order. */
const APP = `create table profiles (id uuid primary key references auth.users, name text, is_admin boolean not null default false);
create table notes (id int primary key, user_id uuid not null references auth.users, body text not null, team_id int,
  like_count int not null default 0);
create table orders (id int primary key, user_id uuid not null references auth.users, item text);
create table members (team_id int, user_id uuid references auth.users, primary key (team_id, user_id));
create table products (id int primary key, title text not null, price int check (price > 0));
alter table profiles enable row level security; alter table notes enable row level security;
alter table orders enable row level security; alter table members enable row level security;
alter table products enable row level security;
create function is_admin() returns boolean language sql stable security definer set search_path = '' as
  'select exists (select from public.profiles where id = auth.uid() and is_admin)';
create policy shown on profiles for select using (true);
create policy own on profiles for update using (id = auth.uid());
revoke update on profiles from anon, authenticated; grant update (name) on profiles to authenticated;
create policy own on notes using (user_id = auth.uid());
create policy staff on notes using (is_admin());
create policy leaky on orders for select to authenticated using (true);
create policy own on members for select using (user_id = auth.uid());
create policy shown on products for select using (true);
insert into storage.buckets (id, name) values ('papers', 'papers');
create policy own on storage.objects for select using (bucket_id = 'papers' and owner = auth.uid());
`;

const PRIVATE = (
  name,
  columns,
) => `create table ${name} (id int primary key, user_id uuid not null references auth.users, ${columns});
  alter table ${name} enable row level security; create policy own on ${name} using (user_id = auth.uid());`;

const requestOf = (text, intent) => ({ files: [{ name: "schema.sql", text }], intent });
const diff = async (old, current) => (await sharedEngine()).run({ operation: "diff", request: { old, new: current } });

describe("harm", () => {
  test.each([
    ["a private table with personal data", PRIVATE("contacts", "email text, api_key text")],
    [
      "one that admins also read",
      `${PRIVATE("contacts", "email text")} create policy staff on contacts using (is_admin());`,
    ],
    ["a harmless column on a public table", "alter table profiles add bio text"],
    ["a column that admins can set in others' rows", "alter table notes add pinned boolean default false"],
    ["a personal column on a private table", "alter table notes add phone text"],
    [
      "a relaxed constraint",
      "alter table notes alter body drop not null; alter table products drop constraint products_price_check",
    ],
    ["deleting one's own rows", "create policy own on orders for delete using (user_id = auth.uid())"],
    ["admins editing the catalogue", "create policy staff on products using (is_admin())"],
    ["a view of what was readable", "create view names with (security_invoker) as select id, name from profiles"],
    [
      "a new public bucket",
      `insert into storage.buckets (id, name, public) values ('avatars', 'avatars', true);
       create policy shown on storage.objects for select using (bucket_id = 'avatars')`,
    ],
    [
      "a counter that a trigger keeps",
      `${PRIVATE("likes", "note_id int references notes on delete cascade")}
       create function bump() returns trigger language plpgsql security definer set search_path = '' as
         'begin update public.notes set like_count = like_count + 1 where id = new.note_id; return new; end';
       create trigger bump after insert on likes for each row execute function bump()`,
    ],
  ])("is not %s", async (_, sql) => {
    const { harms, results, diagnostics } = await diff(requestOf(APP), requestOf(APP + sql));
    expect(diagnostics.new.filter(({ severity }) => severity === "error")).toEqual([]);
    expect(harms.map(({ title }) => title)).toEqual([]);
    expect(results.filter((cell) => cell.harms !== "no")).toEqual([]);
  });

  test.each([
    ["rows notes select", "create policy open on notes for select to authenticated using (true)"],
    ["rows notes delete", "alter table notes disable row level security"],
    ["rows orders select", "alter policy leaky on orders to public"],
    ["rows orders update", "create policy edit on orders for update using (is_admin())"],
    ["rows products update", "create policy edit on products for update to authenticated using (true)"],
    ["rows profiles update", "create view names as select id, name from profiles"],
    ["rows notes select", "create view feed as select body from notes"],
    [
      "rows notes select",
      "create policy team on notes for select using (team_id in (select team_id from members where user_id = auth.uid()))",
    ],
    [
      "rows notes delete",
      "create function purge(n int) returns void language sql security definer as 'delete from notes where id = n'",
    ],
    ["rows storage.objects select", "update storage.buckets set public = true"],
    ["secret profiles select", "alter table profiles add api_key text"],
    ["personal profiles select", "alter table profiles add phone text"],
    ["personal auth.users select", "create view people as select id, email from auth.users"],
    ["secret hooks select", "create table hooks (id int primary key, webhook_secret text)"],
    ["escalation notes select", "grant update on profiles to authenticated"],
  ])("is %s, after %s", async (harm, sql) => {
    const { harms } = await diff(requestOf(APP), requestOf(APP + sql));
    expect(harms.map((one) => `${one.kind} ${cellName(one)}`)).toContain(harm);
  });

  test("is not an escalation that was there before", async () => {
    const old = `${APP}grant update on profiles to authenticated;`;
    expect((await diff(requestOf(old), requestOf(`${old}alter table profiles add bio text`))).harms).toEqual([]);
  });
});

test.each([
  ["select = owner", "select = public", /select on `notes` was `owner`, and is `public`/],
  ["select = owner or body = 'a'", "select = body = 'a' or owner", null],
  ["select = public", "select = owner", null],
  ["locked = body", "", /`notes.body` is no longer locked/],
  ["fixed = body", "locked = body", null],
  ["locked = body", "locked = body unless owner", /More callers may set `notes.body`/],
  ["", "visible = body to public", /`notes.body` is visible to more callers/],
  ["", "[@trusted]\nfunctions = is_admin", /`is_admin` is now trusted/],
])("an intent that goes from %j to %j is loosened: %s", async (before, after, message) => {
  const [old, current] = [before, after].map((line) => requestOf(APP, `[notes]\ntenant = user_id\n${line}\n`));
  const { loosened } = await diff(old, current);
  expect(loosened.map((one) => one.message)).toEqual(message ? [expect.stringMatching(message)] : []);
});

describe("a baseline", () => {
  const INTENT = "[orders]\ntenant = user_id\n";
  const heldTo = async (old, current) => {
    const accepted = parseBaseline(printBaseline(acceptAll(await analyse(old, INTENT))), "baseline.json");
    const report = withBaseline(await analyse(current, INTENT), accepted, "baseline.json");
    return { ...report.baseline, status: exitStatus(report, { failOn: "vulnerable", allowIncomplete: false }) };
  };
  const SOME = `${APP}alter policy leaky on orders using (item = 'gift');`;
  const CLOSED = `${APP}drop policy leaky on orders;`;
  const reader = (name) =>
    `create function ${name}() returns setof orders language sql security definer as 'table orders';`;

  test.each([
    ["no change", APP, APP],
    ["moved lines and a renamed policy", APP, `\n\n${APP.replace("leaky", "another_name")}`],
    ["a private table", APP, APP + PRIVATE("contacts", "email text")],
    ["a harmless column", APP, `${APP}alter table orders add colour text`],
    ["a narrower hole", APP, SOME],
    ["a narrower condition", SOME, `${APP}alter policy leaky on orders using (id > 0 and item = 'gift');`],
    ["a renamed function", CLOSED + reader("report"), CLOSED + reader("listing")],
    ["the same missing part", `${APP}alter table orders add x missing;`, `${APP}alter table orders add x missing;`],
  ])("passes %s", async (_, old, current) => {
    expect(await heldTo(old, current)).toMatchObject({ status: 0, unaccepted: [], stale: [] });
  });

  test.each([
    [APP, `${APP}alter policy leaky on orders to public`, /signed-out visitor/],
    [APP, `${APP}alter table orders add phone text`, /also reveals `phone`/],
    [APP, `${APP}alter table profiles add api_key text`, /also reveals `api_key`|^$/],
    [SOME, APP, /every row/],
    [SOME, `${APP}alter policy leaky on orders using (item = 'gift' or item = 'book');`, /condition has changed/],
    [CLOSED + reader("report"), `${APP}alter policy leaky on orders to public`, /plain statement/],
    [APP, `${APP}create policy wipe on orders for delete to authenticated using (true)`, /^$/],
    [APP, `${APP}create policy open on notes for select using (true)`, /visitor|^$/],
  ])("fails a hole that is new or worse, case %#", async (old, current, how) => {
    const { status, unaccepted } = await heldTo(old, current);
    expect([status, unaccepted.find(({ fails }) => fails)?.detail ?? ""]).toEqual([1, expect.stringMatching(how)]);
  });

  test("reports an entry that no longer applies, and passes", async () => {
    expect(await heldTo(APP, CLOSED)).toMatchObject({ status: 0, stale: ["select on `public.orders` by any user"] });
  });

  test("doesn't accept a part of the schema that newly fails to load", async () => {
    expect((await heldTo(APP, `${APP}alter table members add x missing;`)).status).toBe(2);
  });

  test.each([
    ["{", /not valid JSON/],
    ["{}", /not a Hedgerow baseline/],
    ['{"format": "hedgerow-baseline", "version": 2}', /version 2 of the format/],
    ['{"format": "hedgerow-baseline", "version": 1, "accepted": [{"table": "t"}]}', /accepted.0.command is missing/],
  ])("%s is refused, and never written over", async (text, message) => {
    const cwd = folderWith({ "schema.sql": APP, "b.json": text });
    for (const flag of ["--baseline", "--write-baseline"])
      expect(await hedgerow(["check", ".", flag, "b.json"], { cwd })).toMatchObject({
        status: 2,
        stderr: expect.stringMatching(message),
      });
    expect(readFileSync(join(cwd, "b.json"), "utf8")).toBe(text);
  });

  test("is written, keeps its reasons, and shows only what is new in each format", async () => {
    const cwd = folderWith({ "schema.sql": APP, "app.intent": INTENT });
    const check = (...args) => hedgerow(["check", ".", ...args], { cwd });
    const file = join(cwd, "b.json");
    expect((await check("--write-baseline", "b.json")).status).toBe(0);
    const entry = '{ "table": "public.orders", "command": "select", "who": "any user", "as": "problem", "reason": "" }';
    const reasoned = readFileSync(file, "utf8").replace(entry, entry.replace('""', '"Demo data"'));
    expect(reasoned).toContain("Demo data");
    writeFileSync(file, reasoned);
    await check("--write-baseline", "b.json");
    expect(readFileSync(file, "utf8")).toBe(reasoned);

    writeFileSync(join(cwd, "schema.sql"), `${APP}create policy wipe on orders for delete using (true);`);
    const terminal = await check("--baseline", "b.json");
    expect([terminal.status, terminal.stdout]).toEqual([1, expect.stringMatching(/1 finding is new or worse/)]);
    const { stdout } = await check("--baseline", "b.json", "--format", "github");
    expect(stdout.split("\n").filter((line) => line.startsWith("::"))).toEqual([
      expect.stringMatching(/^::error file=schema.sql,line=22,[^:]*::Anyone.* can delete/),
    ]);
    const { results } = JSON.parse((await check("--baseline", "b.json", "--sarif")).stdout).runs[0];
    expect(results.flatMap(({ suppressions }) => suppressions)).toContainEqual({
      kind: "external",
      justification: "Demo data",
    });
  });
});

test("a name in the schema can't start a workflow command", async () => {
  const sql = 'create table "a\n::error::b%0A" (user_id uuid not null references auth.users)';
  const { stdout } = await hedgerow(["check", ".", "--format", "github"], { cwd: folderWith({ "a,b:c.sql": sql }) });
  const lines = stdout.trimEnd().split("\n");
  expect(lines.length).toBeGreaterThan(1);
  for (const line of lines.slice(0, -1)) expect(line).toMatch(/^::(error|warning) file=a%2Cb%3Ac.sql,[^:]*::/);
  expect(stdout).toContain("b%250A");
});

describe("diff --base", () => {
  const EMPTY = '{"format": "hedgerow-baseline", "version": 1, "accepted": []}';
  const checkout = () =>
    repositoryWith(
      { "db/1.sql": APP, "hedgerow.intent": "[notes]\ntenant = user_id\n", "hedgerow.baseline.json": EMPTY },
      (cwd) => symlinkSync("db", join(cwd, "link")),
    );

  test.each([
    ["db", PRIVATE("contacts", "email text"), 0, /Access widens.*\nHarmless/],
    ["link", "alter table profiles add api_key text", 1, /the secret column `profiles.api_key`.*\nHarmful/s],
  ])("on %s tells harm from other widening, case %#", async (path, sql, status, words) => {
    const cwd = checkout();
    writeFileSync(join(cwd, "db/2.sql"), sql);
    expect(await hedgerow(["diff", "--base", "HEAD", path, "--fail-on", "harm"], { cwd })).toMatchObject({
      status,
      stdout: expect.stringMatching(words),
    });
  });

  test("shows a loosened intent and baseline, and passes", async () => {
    const cwd = checkout();
    writeFileSync(join(cwd, "hedgerow.intent"), "[notes]\ntenant = user_id\ndelete = public\n");
    await hedgerow(["check", "db", "--write-baseline", "hedgerow.baseline.json"], { cwd });
    const { status, stdout } = await hedgerow(["diff", "--base", "HEAD", "db", "--json"], { cwd });
    expect([status, [...new Set(JSON.parse(stdout).loosened.map(({ source }) => source))]]).toEqual([
      0,
      ["intent", "baseline"],
    ]);
  });

  test.each([
    [["--base", "nowhere", "db"], 'git knows no commit "nowhere"'],
    [["--base=--all", "db"], 'git knows no commit "--all"'],
    [["--base", "HEAD", "-"], "not standard input"],
  ])("%j is refused", async (args, message) => {
    expect(await hedgerow(["diff", ...args], { cwd: checkout() })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
  });
});
