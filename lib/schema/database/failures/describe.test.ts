import { describe, expect, test } from "vitest";
import { load } from "../../../../test/support/sandbox";
import { findRelation, relationOf, routineOf } from "../../catalog/lookup";

const SCHEMA = `
create type mood as enum ('ok');
create table notes (id int primary key, owner uuid);
create table teams (id int, mood mood[]);
create table audit (id int) partition by list (id);
create table audit_1 partition of audit default;
create view recent as select id from notes;
create function log_it() returns trigger language plpgsql as $$ begin insert into audit values (1); return new; end $$;
create function open_up() returns void language plpgsql as $$ begin grant all on teams to anon; perform 1/0; end $$;
create policy mine on notes for select using (owner = auth.uid());
`;

/** What each failed statement affects, as names. */
async function affected(sql: string) {
  const { failures, catalog } = await load(SCHEMA + sql);
  return failures
    .map(({ affects }) => {
      if (typeof affects === "string") return affects;
      const relations = [...affects.relations].map((oid) => relationOf(catalog, oid).name);
      const routines = [...new Set([...affects.routines, ...affects.changed])].map(
        (oid) => `${routineOf(catalog, oid).name}()`,
      );
      return [...[...relations, ...routines].sort(), ...(affects.commands ?? []).map((command) => `:${command}`)].join(
        " ",
      );
    })
    .join(" | ");
}

describe("a failed statement affects", () => {
  test.each([
    "insert into notes values (1), (1)",
    "comment on table gone is 'notes'",
    "create index on notes (gone)",
    "alter publication gone add table notes",
    "create extension gone",
    "drop policy gone on notes",
    "set gone = 1",
    "create role r; create role r login",
    "grant usage on schema gone to anon",
    'CREATE POLICY "mine" ON public.notes /* again */ FOR SELECT USING (owner = auth.uid())',
    "create type mood as enum ('ok')",
    "alter type mood add value 'ok'",
    "create policy p on recent using (true)",
    "select cron.gone('notes')",
    "do $$ begin insert into notes values (1), (1); end $$",
    "this is not sql",
    "end if",
    "do $$ begin execute format('alter table %I disable row level security', 'gone'); end $$",
    "do $$ declare t text; begin foreach t in array array['gone', 'lost'] loop execute 'grant all on ' || t || ' to anon'; end loop; end $$",
  ])("nothing: %s", async (sql) => {
    expect(await affected(sql)).toBe("nothing");
  });

  test.each([
    "grant service_role to anon with gone option",
    "grant gone on all tables in schema public to anon",
    "alter role anon gone",
    "alter rol anon bypassrls",
    "grnt service_role to anon",
    "alter default privileges grant gone on tables to anon",
    "drop function gone, log_it cascade",
    "create function f(t gone) returns void language plpgsql security definer as $$ begin execute 'table ' || t; end $$",
    "create function f() returns void language plv8 as $$ $$",
    "do $$ declare s text := 'x'; begin select 'y' into s; execute s; end $$",
    "do $$ declare s text := 'grant all on gone'; begin s := s || ', notes to nobody'; execute s; end $$",
    "do $$ declare r record; begin for r in select 'x' as tablename from pg_class, notes loop execute r.tablename; end loop; perform 1/0; end $$",
    "do $$ declare r record; begin for r in select rolname from pg_roles loop execute format('grant %I to gone', r.rolname); end loop; end $$",
    "do $$ begin execute format('do %L', (select 'x')); end $$",
    "do $$ begin if true then alter role anon bypassrls; end if; perform 1/0; end $$",
    "select apply_policies('teams')",
    "create function h(t text) returns void language plpgsql as $$ begin execute t; end $$; select h(user); drop function h",
    "rollback to gone",
    "\\i policies.sql",
    "\\ngrant all on teams to anon;",
    "\\echo hello \\\\ grant all on teams to anon;",
    "grant all on te\0ams to anon",
    "update pg_class set gone = false",
    "create or replace function pg_catalog.initcap(text) returns text language sql return $1",
    "create operator pg_catalog.=== (leftarg = int, rightarg = int, function = int4eq)",
  ])("everything: %j", async (sql) => {
    expect(await affected(sql)).toBe("everything");
  });

  test.each([
    ["create policy p on notes using (exists (select from teams where gone))", "notes"],
    ["create policy p on notes for delete using (gone)", "notes :delete"],
    ["create policy p on notes for select using (gone)", "notes"],
    ["create policy mine on notes for insert with check (true)", "notes"],
    [
      "alter policy mine on notes using (true); create policy mine on notes for select using (owner = auth.uid())",
      "notes",
    ],
    ["create policy p on storage.objects using (gone)", "objects"],
    ["alter table teams add x gone references notes, disable row level security", "teams"],
    ["alter table audit add x gone", "audit audit_1"],
    ["create table child (x gone) inherits (notes)", "notes"],
    ["create table copied as select gone from notes", "notes"],
    ["grant select on recent, gone to anon", "notes recent"],
    ["grant execute on function log_it(int) to anon", "audit audit_1 log_it()"],
    ["create trigger t after insert on notes when (gone) execute function log_it()", "audit audit_1 log_it() notes"],
    ["create rule r as on insert to notes do delete from teams where gone", "notes teams"],
    ["create view v as select gone from recent", "notes recent"],
    [
      "create function f() returns int language sql security definer as 'select gone from teams where auth.uid() is null'",
      "teams",
    ],
    [
      "create function u() returns void language plpgsql as 'begin perform f(); end'; create function f() returns gone return 1",
      "u()",
    ],
    ["create type mood as enum ('ok', 'sad')", "teams"],
    ["drop table notes", "notes"],
    ["insert into storage.buckets (id, gone) values ('a', true)", "objects"],
    ["select open_up()", "teams"],
    ["do $$ begin if true then execute 'grant all on teams to anon'; end if; perform 1/0 from notes; end $$", "teams"],
    ["create policy p on notes using (gone); alter table notes rename to memos; create table notes ()", "memos notes"],
    [
      "create policy p on notes using (gone); do $$ begin execute 'alter table notes rename to ' || 'memos'; end $$",
      "memos",
    ],
    ["create policy p on late using (true); create table late (); alter table late rename to later", "later"],
    [
      "do $$ declare ts text[] := array['gone', 'teams']; t text; begin foreach t in array ts loop execute format('create policy %I on public.%I using (true)', t || '_all', t); end loop; end $$",
      "teams",
    ],
    [
      "do $$ declare r record; begin perform 1/0; for r in select policyname, tablename from pg_policies where tablename in ('notes') and true loop execute format('drop policy %I on %I', r.policyname, r.tablename); end loop; end $$",
      "notes",
    ],
    [
      "do $$ declare r record; begin perform 1/0; for r in select tgname from pg_trigger loop execute 'drop trigger ' || r.tgname || ' on teams'; end loop; end $$",
      "teams",
    ],
    ["do $$ begin execute format('grant all on public.audit_%I to anon', (select 'x')); end $$", "audit_1"],
    [
      "do $$ declare t name; begin perform 1/0; for t in select tablename from pg_tables where tablename = 'x' or true loop execute format('grant all on public.%I to anon', t); end loop; end $$",
      "audit audit_1 notes recent teams",
    ],
    [
      "create function h(t text) returns void language plpgsql as $$ begin execute format('grant all on %I to anon', t); perform 1/0; end $$; select h('teams')",
      "teams",
    ],
    ["create polcy p on notes using (true)", "notes"],
    ["comment on table notes is 'x'\nalter table teams disable row level security", "teams"],
    ["analyze notes\ngrant all on teams to anon", "teams"],
    ["comment on table notes is 'x;\ngrant all on teams to anon;\ncomment on table notes is 'y", "teams | nothing"],
    ["/* never closed\ngrant all on teams to anon;", "teams"],
  ])("%j: %s", async (sql, names) => {
    expect(await affected(sql)).toBe(names);
  });
});

test("a policy on a missing column is reported at that column", async () => {
  const { failures, diagnostics, catalog } = await load(
    "create table t (a text);\r\ncreate policy \"é\" on t for update\r\n  using (a = '😀' and user_id = 1);\ncreate policy q on t using (t.b);",
  );
  const table = findRelation(catalog, "public", "t")?.oid;
  expect(failures).toMatchObject([
    {
      kind: "policy",
      location: { line: 2, column: 1 },
      policy: { name: "é", table, missingColumn: "user_id", command: "update" },
    },
    { policy: { name: "q", missingColumn: "b", command: "all" } },
  ]);
  expect(diagnostics[0]?.location).toEqual({ file: "schema.sql", line: 3, column: 23, end_line: 3, end_column: 30 });
});

test("missing tables are those that failed statements make or need", async () => {
  const { missingTables } = await load(`
    create table a (x gone); alter table app.b enable row level security; create policy p on c using (true);
    create table d (); create policy p on d using (exists (table e)); create table f (x int,, y int);
    drop table g; alter table h add x int; create table h (); create table i (x gone); drop table if exists i;`);
  expect(missingTables.toSorted()).toEqual(["app.b", "public.a", "public.c", "public.e", "public.f"]);
});

test.each([
  ["create policy gone on notes using (notes.id = 1 and gone)", "gone)"],
  ["create policy p on notes using (public.gone(id))", "public.gone(id))"],
  ["create policy p on notes using (other.id = 1)", "other.id = 1)"],
  ["grant select on notes, public.gone to anon", "public.gone to anon"],
  ["select '😀', gone", "gone"],
  ["create function f() returns int language sql as $$ select '😀' from gone $$", "gone $$"],
  ["do $$ begin\r\n  perform 1;\r\n  perform open_up();\r\nend $$", "perform open_up();"],
  ["select 'never closed", "'never closed"],
])("the error in %j is pinned to %j", async (sql, rest) => {
  const { line = 0, column = 0 } = (await load(SCHEMA + sql)).diagnostics[0]?.location ?? {};
  expect((SCHEMA + sql).split(/\r?\n/)[line - 1]?.slice(column - 1)).toBe(rest);
});
