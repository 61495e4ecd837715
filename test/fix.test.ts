import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Report } from "../lib/core/types";
import { reportOn } from "./support/case-reports";
import { readCases } from "./support/cases";
import { hedgerow } from "./support/cli";
import { analyse, cellName, sharedEngine, verdictsOf } from "./support/engine";
import { folderWith } from "./support/folder";
import { type NativePostgres, nativePostgresAvailable, startNativePostgres } from "./support/native-postgres";
import { isSampled } from "./support/sweep";

const hasPostgres = nativePostgresAvailable();
let postgres: NativePostgres;
beforeAll(async () => {
  if (hasPostgres) postgres = await startNativePostgres();
});
afterAll(() => postgres?.stop());

const fix = async (text, intent, more = {}) =>
  (await sharedEngine()).run({ operation: "fix", request: { files: [{ name: "schema.sql", text }], intent, ...more } });
const lockoutsIn = ({ findings }) => findings.filter(({ rule }) => rule === "lockout").map(cellName);
const faultyCells = ({ labels }) =>
  [...labels].filter(([, label]) => label === "vulnerable" || label === "broken").map(([cell]) => cell);

/** Here the intent itself permits the first step of an escalation. No fix can keep that, and the fix must say so. */
const MUST_GIVE_UP = { "fuzz-escalation-on-new-row": ["approvers insert"] };

describe.each(readCases("basics").filter((app) => isSampled(app.name) && app.intent && faultyCells(app).length > 0))(
  "$name",
  (app) => {
    let before: Report;
    let fixed: string;
    let relaxed: string[];
    beforeAll(async () => {
      before = await reportOn(app);
      const { migration, repairs } = await fix(app.schema, app.intent);
      fixed = `${app.schema}\n${migration}`;
      relaxed = repairs.flatMap(({ fixes }) => fixes[0]?.gives_up ?? []);
    });

    test("is ISOLATED after its migration, with no new lock-out", async () => {
      const after = await analyse(fixed, app.intent);
      expect(after.diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
      expect(verdictsOf(after)).toMatchObject(Object.fromEntries(faultyCells(app).map((cell) => [cell, "ISOLATED"])));
      // A command that always failed had no lock-out to report.
      const wereBroken = before.findings.filter(({ verdict }) => verdict === "BROKEN").map(cellName);
      const added = lockoutsIn(after).filter((cell) => ![...lockoutsIn(before), ...wereBroken].includes(cell));
      expect(added).toEqual(MUST_GIVE_UP[app.name] ?? []);
      for (const cell of added) expect(relaxed.join()).toContain(`\`${cell.split(" ")[0]}\``);
    });

    test.skipIf(!hasPostgres)("has a migration that native Postgres accepts, and that stops its reproductions", () =>
      postgres.withSchema(
        fixed,
        async (run) => {
          for (const finding of before.findings.filter(
            ({ verdict }) => verdict === "VULNERABLE" || verdict === "BROKEN",
          ))
            expect((await run(finding.reproduction)).ok, cellName(finding)).toBe(false);
        },
        { platform: app.platform },
      ),
    );
  },
);

const NOTES = `create table notes (id int primary key, user_id uuid not null references auth.users, body text);
alter table notes enable row level security;\n`;
const OWNER = "[notes]\ntenant = user_id\n";

test("a fix uses Supabase's idioms, and quotes awkward names", async () => {
  const { migration } = await fix(
    `create table "My ""Notes""" ("user" uuid not null references auth.users);`,
    '["My ""Notes"""]\ntenant = "user"',
  );
  expect(migration).toContain('alter table public."My ""Notes""" enable row level security;');
  expect(migration).toMatch(/to authenticated\s+using \("user" = \(select auth\.uid\(\)\)\)/);
});

test("what is given up is named", async () => {
  const { repairs } = await fix(`${NOTES}create materialized view everything as select * from notes;`, OWNER);
  expect(repairs[0].fixes[0]).toMatchObject({ status: "proved", gives_up: [expect.stringContaining("everything")] });
});

test("turning RLS on names the views that lose rows by a join", async () => {
  const app = `${NOTES}create policy own on notes using (user_id = auth.uid());
    create table labels (user_id uuid not null references auth.users, label text);
    create view labelled with (security_invoker) as select n.*, l.label from notes n cross join labels l;`;
  const { repairs } = await fix(app, `${OWNER}\n[labels]\ntenant = user_id`);
  expect(repairs[0].fixes[0]).toMatchObject({ status: "proved", gives_up: [expect.stringContaining("`labelled`")] });
});

test("a claim is moved in the helper that reads it, although the inferred rule knows nothing of claims", async () => {
  const app = `create table profiles (id uuid primary key references auth.users, school int); revoke all on profiles from anon, authenticated;
    create function me() returns uuid language sql stable as $$ select (auth.jwt() -> 'user_metadata' ->> 'profile')::uuid $$;
    ${NOTES}create policy own on notes for select using (user_id = me());`;
  const { repairs } = await fix(app, undefined);
  expect(repairs[0].fixes[0]).toMatchObject({
    status: "proved",
    sql: expect.stringContaining("'app_metadata'"),
    gives_up: [expect.stringContaining("Copy the claim")],
  });
});

test("a function that loses by a fix, as it acts with its caller's rights, is named", async () => {
  const app = `${NOTES}create policy own on notes using (user_id = auth.uid()); create table labels (user_id uuid not null references auth.users);
    create function tidy() returns void language sql as 'delete from notes where exists (select from labels)';`;
  const { repairs } = await fix(app, `${OWNER}\n[labels]\ntenant = user_id`);
  expect(repairs[0].fixes[0]).toMatchObject({ status: "proved", gives_up: [expect.stringContaining("`tidy()`")] });
});

test("lock-outs are opened only when asked, and only as far as the intent allows", async () => {
  expect(await fix(NOTES, OWNER)).toMatchObject({ migration: "", counts: { lockouts_left: 4 } });
  const after = await analyse(NOTES + (await fix(NOTES, OWNER, { lockouts: true })).migration, OWNER);
  expect([lockoutsIn(after), after.counts.isolated]).toEqual([[], 4]);
});

test("a fix that can't be proved is advice, and changes nothing", async () => {
  const gap = `${NOTES}create function allowed() returns boolean language plpgsql as 'begin return exists (select from missing); end';
    create policy own on notes for select using (allowed());`;
  const { repairs, migration } = await fix(gap, OWNER);
  expect(repairs[0].fixes[0]).toMatchObject({ status: "advice", obstacle: expect.any(String) });
  expect(migration.split("\n").filter((line) => line !== "" && !line.startsWith("--"))).toEqual([]);
});

test("a fix that would hide a ban from the policy that looks for it is not called proved", async () => {
  const app = `${NOTES}create table bans (user_id uuid primary key references auth.users);
    create policy write on notes for insert with check (user_id = auth.uid() and not exists (select from bans b where b.user_id = auth.uid()));`;
  const { repairs } = await fix(app, "[bans]\nall = nobody");
  expect(repairs[0].fixes[0]).toMatchObject({
    status: "advice",
    obstacle: expect.stringContaining("a check on public.notes"),
  });
});

test("turning RLS on keeps the access of a role that is no caller", async () => {
  const app =
    "create table roles (user_id uuid primary key references auth.users); grant select on roles to supabase_auth_admin;";
  const { migration, counts } = await fix(app, "[roles]\ntenant = user_id");
  expect(counts.advice).toBe(0);
  expect(migration).toMatch(/to supabase_auth_admin\s+using \(true\)/);
});

test("the command prints the migration alone, and says the rest on standard error", async () => {
  const leaky = `${NOTES}create policy open on notes for select using (true);`;
  const cwd = folderWith({ "a.sql": leaky, "app.intent": OWNER });
  const { status, stdout, stderr } = await hedgerow(["fix", "a.sql"], { cwd });
  expect([status, stderr]).toEqual([0, expect.stringContaining("A proved fix for 1 of 1 finding.")]);
  expect(verdictsOf(await analyse(leaky + stdout, OWNER))["notes select"]).toBe("ISOLATED");
  expect(await hedgerow(["fix", "a.sql", "--only", "nothing"], { cwd })).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining('no finding or problem "nothing"'),
  });
});
