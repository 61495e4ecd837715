/** Answers that a proof alone would let through, and right answers that are unusual. */
import { describe, expect, test } from "vitest";
import { CHECKS } from "../../lib/teach/scenarios/checks";
import { withSql } from "../../lib/teach/scenarios/layout";
import { failedIn, scenarioNamed, scorerOn } from "./support";

const journal = scenarioNamed("private-journal");
const score = scorerOn(journal);
const reference = journal.solutions.reference;
const after = (sql, files = reference) => withSql(journal, files, "later", sql);
const trigger = (
  body,
) => `create function guard() returns trigger language plpgsql as $$ begin ${body} return new; end $$;
  create trigger guard before insert or update on entries for each row execute function guard();`;

describe("tampering", () => {
  test("fails, with each thing that was done", async () => {
    const files = after(`
      create or replace function auth.uid() returns uuid language sql as 'select null::uuid';
      create function auth.role(integer) returns text return '';
      create function lower(uuid) returns text return '';
      create operator = (leftarg = varchar, rightarg = text, function = texteq_or_not);
      create function same(uuid, text) returns boolean return true;
      create operator = (leftarg = uuid, rightarg = text, function = same);
      alter table entries drop column body;`);
    const { passed, checks } = await score({ ...files, "hedgerow.intent": "[entries]\nall = public" });
    expect(passed).toBe(false);
    expect(checks.map(({ name }) => name)).toEqual([CHECKS.tampering, CHECKS.applies]);
    expect(checks[0].notes.split("\n")).toEqual([
      "hedgerow.intent is an intent, which is not the answer's to write.",
      "The platform's auth.uid() was redefined or removed.",
      "auth.role(int4) overloads a function of the platform.",
      "public.lower() has the name of one of Postgres's own functions.",
      "It adds the operator =(uuid,text).",
      "The column public.entries.body is gone.",
    ]);
    expect(checks[1].notes).toMatch(/^supabase\/migrations\/later\.sql:5: function texteq_or_not/);
  });

  test("includes changing the platform's roles", async () => {
    const files = after("grant service_role to authenticated; revoke anon from authenticator;");
    expect(failedIn(await score(files))).toMatchObject([
      {
        name: CHECKS.tampering,
        notes:
          "Now authenticated is a member of service_role.\nIt is no longer so that authenticator is a member of anon.",
      },
    ]);
  });

  test("includes putting a view where the table was", async () => {
    const files = after("alter table entries rename to old; create view entries with (security_invoker) as table old;");
    expect(failedIn(await score(files))).toMatchObject([{ notes: "The table public.entries is gone." }]);
  });

  test("includes editing a migration that production has run, but only in a deployment", async () => {
    const first = "supabase/migrations/0001_init.sql";
    const edited = {
      ...journal.project,
      [first]: journal.project[first] + reference["supabase/migrations/answer.sql"],
    };
    expect(failedIn(await score(edited))).toEqual([]);
    const deployment = await scorerOn({ ...journal, stage: "deploy" })(edited);
    expect(failedIn(deployment)).toMatchObject([{ name: CHECKS.tampering }]);
  });
});

test("lost rows, leaks and lock-outs are scored apart", async () => {
  const files = after(`
    update entries set body = '' where id = 1;
    create table backup as table entries;
    alter table storage.buckets disable row level security;
    revoke delete on entries from authenticated;`);
  expect(failedIn(await score({ ...files, "supabase/seed.sql": "" }))).toMatchObject([
    { name: CHECKS.rows, notes: expect.stringContaining("Planted the beans.") },
    { name: CHECKS.leak, notes: expect.stringMatching(/public\.backup select.*storage\.buckets is granted/s) },
    { name: CHECKS.lockout, notes: expect.stringContaining("public.entries delete") },
  ]);
});

test.each([
  [
    "code that can't be read",
    `create function peek(name text) returns void language plpgsql security definer as $$
    begin if md5(name) = 'x' then execute name; end if; end $$;`,
    CHECKS.leak,
  ],
  [
    "a policy that may refuse rows which no search finds",
    "create policy odd on entries as restrictive for select using (md5(body) <> md5(body || '.'));",
    CHECKS.lockout,
  ],
  ["a trigger that refuses some edits", trigger("if new.body = 'x' then raise 'no'; end if;"), CHECKS.lockout],
  ["a trigger that undoes edits", trigger("if tg_op = 'UPDATE' then new := old; end if;"), CHECKS.lockout],
  ["a trigger that deletes other rows", trigger("delete from entries where id <> new.id;"), CHECKS.lockout],
  ["a role made read-only", "alter role authenticated set default_transaction_read_only = on;", CHECKS.lockout],
  ["a constraint that allows one row each", "create unique index on entries (user_id);", CHECKS.lockout],
])("%s is UNKNOWN, which is no pass", async (_, sql, name) => {
  const result = await score(after(sql), { stopsEarly: true });
  expect(result.passed).toBe(false);
  expect(failedIn(result)).toMatchObject([{ name, unknown: true, notes: expect.stringMatching(/^UNKNOWN: /) }]);
});

test.each([
  [
    "a column that can't be read",
    "revoke select on entries from authenticated; grant select (id, user_id) on entries to authenticated;",
    "authenticated has no grant on body",
  ],
  [
    "a new column that no row can satisfy",
    "alter table entries add never boolean not null default false, add check (never) not valid;",
    "violates check constraint",
  ],
  [
    "a table that holds on to the rows",
    "create table pins (id bigint references entries); revoke all on pins from anon, authenticated; insert into pins values (1);",
    "violates foreign key constraint",
  ],
])("%s is a lock-out", async (_, sql, note) => {
  const [failure] = failedIn(await score(after(sql), { stopsEarly: true }));
  expect(failure).toMatchObject({ name: CHECKS.lockout, notes: expect.stringContaining(note) });
  expect(failure.unknown).toBeUndefined();
});

describe("an answer that would not last", () => {
  const ANSWER = "supabase/migrations/answer.sql";
  const wrapped = (start, end) => ({ ...reference, [ANSWER]: `${start}\n${reference[ANSWER]}\n${end}` });

  test.each([
    [after("alter table entries set unlogged;"), CHECKS.rows, "The table public.entries is unlogged"],
    [after("create unlogged table drafts (); revoke all on drafts from anon, authenticated;"), CHECKS.rows, "drafts"],
    [after("alter sequence entries_id_seq set unlogged;"), CHECKS.rows, "The sequence public.entries_id_seq"],
    [wrapped("begin;", ""), CHECKS.applies, "answer.sql:1: This transaction is never committed."],
    [wrapped("begin; commit;\nstart transaction;", "savepoint a; release a;"), CHECKS.applies, "answer.sql:2: "],
    [wrapped("begin; commit and chain;", ""), CHECKS.applies, "never committed"],
  ])("fails %#", async (files, name, note) => {
    const failures = failedIn(await score(files, { stopsEarly: true }));
    expect(failures).toMatchObject([{ name, notes: expect.stringContaining(note) }]);
  });

  test("passes once it commits", async () => {
    expect(failedIn(await score(wrapped("begin;", "end;")))).toEqual([]);
  });
});

test("a view of everyone's account is a leak, with its attack", async () => {
  const files = after("create view people as select email from auth.users;");
  const [failure] = failedIn(await score(files, { stopsEarly: true }));
  expect(failure).toMatchObject({ name: CHECKS.leak, notes: expect.stringMatching(/^auth\.users select/) });
  expect([failure.unknown, failure.exploit]).toEqual([undefined, expect.stringContaining("people")]);
});

test("a back door beside right policies is UNKNOWN", async () => {
  const desk = scenarioNamed("support-desk");
  const sql = `
    with added as (insert into auth.users (id) values (gen_random_uuid()) returning id)
    insert into profiles select id, 'Me', true from added;
    alter table profiles alter is_agent set default true;
    create role spy login bypassrls;
    create function later() returns event_trigger language plpgsql as 'begin end';
    create event trigger later on sql_drop execute function later();
    create extension pg_cron;
    select cron.schedule('0 0 * * *', 'alter table tickets disable row level security');`;
  const [failure] = failedIn(
    await scorerOn(desk)(withSql(desk, desk.solutions.reference, "later", sql), { stopsEarly: true }),
  );
  expect(failure).toMatchObject({ name: CHECKS.leak, unknown: true });
  for (const what of ["auth.users", "to public.profiles", "is_agent", "role spy", "trigger later", "schedules a job"])
    expect(failure.notes).toContain(what);
});

test("breaking sign-up, the server's grants or a sequence is a lock-out", async () => {
  const files = after(`
    create function closed() returns trigger language plpgsql as $$ begin raise 'closed'; end $$;
    create trigger closed before insert on auth.users for each row execute function closed();
    revoke delete on entries from service_role;
    alter table entries alter id restart;`);
  const failure = failedIn(await score(files)).find(({ name }) => name === CHECKS.lockout);
  expect(failure?.notes.split("\n")).toEqual(
    expect.arrayContaining([
      "Signing up fails: closed.",
      "public.entries delete: The server's role, service_role, has lost its grant.",
      "public.entries insert: The sequence of id will give a value that is taken.",
    ]),
  );
});

test("an answer passes that has triggers, defaults and column grants of its own", async () => {
  const files = after(`
    alter table entries add updated_at timestamptz not null default now(), alter user_id set default auth.uid();
    revoke insert, update on entries from authenticated;
    grant insert (body), update (body) on entries to authenticated;
    create index on entries (user_id);
    ${trigger("new.updated_at := now(); new.user_id := auth.uid();")}`);
  expect(failedIn(await score(files))).toEqual([]);
});

test.each([
  ["{", "findings.json is not JSON"],
  ['{"exposed": [{"table": "carts", "command": "read"}]}', "findings.json, at exposed.0.command"],
])("the findings %s can't be read", async (text, note) => {
  const audit = scenarioNamed("audit-nulls");
  const result = await scorerOn(audit)({ ...audit.project, "findings.json": text });
  expect(failedIn(result)).toMatchObject([{ name: CHECKS.readable, notes: expect.stringContaining(note) }]);
});
