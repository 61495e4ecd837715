import { describe, expect, test } from "vitest";
import { type LoadOptions, load } from "../../../test/support/sandbox";
import { type Activity, UNSUPERVISED } from "../../core/progress";
import type { SourceFile } from "../../core/types";
import { findRelation } from "../catalog/lookup";

/** Loads without an error, and answers a query. */
async function after(sql: string | SourceFile[], query: string, options?: LoadOptions) {
  const { db, diagnostics } = await load(sql, options);
  expect(diagnostics.filter((diagnostic) => diagnostic.severity === "error")).toEqual([]);
  return Object.values((await db.rows(query))[0] ?? {}).join(" ");
}
const files = (...texts: string[]) => texts.map((text, index) => ({ name: `${index}.sql`, text }));
const TABLES = "select string_agg(tablename, ' ' order by tablename) from pg_tables where schemaname = 'public'";
const OWNERS = "select string_agg(tableowner, ' ' order by tablename) from pg_tables where schemaname = 'public'";

describe("transactions", () => {
  test.each([
    ["begin; create table a (); rollback; create table b ();", "b"],
    ["create table a (); rollback; commit;", "a"],
    ["start transaction; create table a (); commit and chain; create table b (); abort;", "a"],
    ["begin; create table a (); savepoint s; create table b (); rollback to s; create table c (); commit;", "a c"],
    [
      "begin; savepoint s; create table a (); savepoint s; create table b (); release s; rollback to savepoint s; create table c (); end",
      "c",
    ],
    ["create table a (); savepoint s; create table b (); rollback to s;", "a"],
    ["begin; create table a ();", "a"],
    ["begin; create temp table x () on commit drop; commit; create temp table x (); create table a ();", "a"],
    [
      "create procedure p() language plpgsql as $$ begin create table a (); commit; create table b (); rollback; end $$; call p();",
      "a",
    ],
    [
      "create table a (x int); create index concurrently i on a (x); vacuum a; reindex table a; drop index concurrently i;",
      "a",
    ],
  ])("%s", async (sql, tables) => {
    expect(await after(sql, TABLES)).toBe(tables);
  });

  test("a rollback still undoes a block that needs a real commit for a new enum value", async () => {
    const { db } = await load(`create type e as enum ('a');
      begin; create table a (); alter type e add value 'b'; select 'b'::e; rollback; create table b ();`);
    expect(await db.rows(TABLES)).toEqual([{ string_agg: "b" }]);
  });

  test("a new enum value can be used, during the load and after it", async () => {
    const sql = `create type e as enum ('a'); alter type e add value 'b'; create table t (x e default 'b');
      alter type e add value 'c';`;
    expect(await after(sql, "insert into t values (default), ('c'); select string_agg(x::text, ' ') from t")).toBe(
      "b c",
    );
  });

  test("a block that swallows errors can use a new enum value", async () => {
    const sql = `create type e as enum ('a'); alter type e add value 'b';
      do $$ begin create table a (x e default 'b'); exception when others then null; end $$;`;
    expect(await after(sql, TABLES)).toBe("a");
  });

  const DEFERRED = "create table t (id int primary key, up int references t deferrable initially deferred);";
  test.each([
    "insert into t values (1, 1); alter table t add x int;",
    "begin; insert into t values (1, 2); insert into t values (2, 1); commit;",
    "begin; insert into t values (1, 1); alter table t add x int; commit;",
  ])("no deferred check is left pending by %s", async (sql) => {
    expect(await after(DEFERRED + sql, "alter table t add y int; insert into t values (8, 9); select 1")).toBe("1");
  });

  test("a deferred constraint that fails undoes its statement or its block", async () => {
    const { failures, db } = await load(
      `${DEFERRED} insert into t values (1, 2); begin; insert into t values (3, 4); commit;`,
    );
    expect(failures.map(({ kind, affects }) => [kind, affects])).toEqual([
      ["insert", "nothing"],
      ["commit", "everything"],
    ]);
    expect(await db.rows("table t")).toEqual([]);
  });
});

describe("the session", () => {
  const ROLE = "create role r; grant all on schema public to r;";
  test.each([
    ["set role r; create table a (); reset role; create table b ();"],
    ["set session authorization r; create table a (); reset session authorization; create table b ();"],
    ["set session authorization r; create table a (); set session authorization default; create table b ();"],
    ["set role r; create table a (); discard all; create table b ();"],
    ["begin; set local role r; create table a (); commit; create table b ();"],
    [
      `create function become() returns text return set_config('role', 'r', true);
      begin; select become(); create table a (); commit; create table b ();`,
    ],
    ["set session authorization r; create table a ();", "create table b ();"],
    [
      "set role r; create table a (); set search_path = ''; prepare p as select 1;",
      "create table b (); prepare p as select 2;",
    ],
  ])("%s", async (first, ...rest) => {
    expect(await after(files(ROLE + first, ...rest), OWNERS)).toBe("r postgres");
  });

  test("a dump loads, and leaves none of its settings", async () => {
    const dump = `\\restrict abc
SET statement_timeout = 0; SET transaction_timeout = 0; SET client_encoding = 'LATIN1'; SET row_security = off;
SELECT pg_catalog.set_config('search_path', '', false);
CREATE DATABASE shop; ALTER DATABASE shop SET timezone TO 'Asia/Tokyo';
CREATE SCHEMA public; CREATE TABLE public.t (a text, b text); ALTER TABLE public.t OWNER TO shop_owner;
COPY public.t (a, b) FROM stdin;
it's é;\t\\N
\\.
\\unrestrict abc`;
    const query =
      "select a, b is null as b, current_setting('search_path') p, current_setting('row_security') r from t";
    expect(await after(dump, query)).toBe("it's é; t public, extensions on");
  });

  test("event triggers fire during the load and not after it", async () => {
    const sql = `create table log (tag text);
      create function note() returns event_trigger language plpgsql as $$ begin insert into log values (tg_tag); end $$;
      create event trigger e on ddl_command_end execute function note(); alter event trigger e enable always;
      create view v as select 1;`;
    expect(await after(sql, "create table ours (); select string_agg(tag, ',') from log")).toBe("CREATE VIEW");
  });

  test.each(["copy t from stdin", "copy t from '/data.csv'", "copy t from program 'true'"])(
    "%s fails and does not hang",
    async (sql) => {
      const { failures } = await load(`create table t (a int); copy t to stdout; ${sql};`);
      expect(failures.map(({ kind, affects }) => [kind, affects])).toEqual([["copy", "nothing"]]);
    },
  );
});

describe("supervision", () => {
  test("names each statement before it runs, and skips one that was abandoned", async () => {
    const keys: Activity[] = [];
    const onActivity = (activity: Activity) => keys.push(activity);
    await load("create table a ();\ncreate table b ();", { supervision: { ...UNSUPERVISED, onActivity } });
    const second = keys.find((activity) => activity.location?.line === 2);
    expect(second).toMatchObject({ stage: "loading", label: "create table b ()", done: 1, total: 2 });

    const supervision = { ...UNSUPERVISED, abandoned: new Set([second?.key ?? ""]) };
    const { diagnostics, db } = await load(
      "create table a ();\ndo $$ begin loop end loop; end $$; create table c ();",
      { supervision },
    );
    expect(diagnostics).toMatchObject([{ message: expect.stringContaining("did not finish"), location: { line: 2 } }]);
    expect(await db.rows(TABLES)).toEqual([{ string_agg: "a c" }]);
  });

  test("a statement that crashes Postgres is left out", async () => {
    const { diagnostics, db } = await load(`create table a ();
      create function f() returns int language plpgsql as 'begin return f(); end'; set max_stack_depth = '7MB';
      select f(); create table b ();`);
    expect(diagnostics).toMatchObject([
      { message: expect.stringContaining("could not be run"), location: { line: 3 } },
    ]);
    expect(await db.rows(TABLES)).toEqual([{ string_agg: "a b" }]);
  });

  test("SQL that wrecks the catalog gives an error and no tables", async () => {
    const { diagnostics, catalog } = await load("create table a (); delete from pg_proc where proname = 'json_agg'");
    expect(diagnostics).toMatchObject([{ severity: "error", message: expect.stringContaining("unusable") }]);
    expect(findRelation(catalog, "public", "a")).toBeUndefined();
  });
});

describe("the platform", () => {
  test.each([
    ["create table t ()", "supabase"],
    ["create table t (); grant select on t to public, postgres", "supabase"],
    ["create table t (); create role app; grant select on t to app", "postgres"],
    ["create table t (anon int); do $$ begin execute 'grant select on t to app'; end $$", "postgres"],
    ["create table t (); grant select on t to app; revoke all on t from app, anon", "supabase"],
    ["create table t (u uuid default auth.uid()); grant select on t to app", "supabase"],
    ["create table t (a text); create policy p on t using (a = current_setting('app.tenant', true))", "postgres"],
    [
      `create function a() returns text return current_setting('my.user'); create function b() returns text return a();
      create table t (u text); do $$ begin execute 'create policy p on t using (u = b())'; end $$`,
      "postgres",
    ],
    ["create table t (); alter table t owner to shop", "postgres"],
    ["create table t (a text); create policy p on t using (a = current_setting('request.jwt.claim.sub'))", "supabase"],
    ["create table t (a text default current_setting('app.region', true))", "supabase"],
    ["create table t (a text); create policy p on t to anon using (a = current_setting('app.tenant'))", "supabase"],
    [
      "create table t (role text, owner text); alter table t alter role set not null; alter table t rename owner to o",
      "supabase",
    ],
    [
      "create table t (a text); create policy p on t using (a similar to a); alter policy p on t rename to q",
      "supabase",
    ],
    ["do $$ begin raise notice 'Grant access to members'; end $$", "supabase"],
    ["create schema auth; create table auth.users (); grant select on auth.users to app", "postgres"],
  ])("of %s is %s", async (sql, platform) => {
    expect(await load(sql)).toMatchObject({ platform, failures: [] });
  });

  test("a file in a supabase folder is Supabase's, whatever roles it makes", async () => {
    const text = "create table t (); create role reporter; grant select on t to reporter";
    expect((await load([{ name: "supabase/migrations/1.sql", text }])).platform).toBe("supabase");
  });

  test("plain Postgres with no roles gets one application role, and says so", async () => {
    const { catalog, assumptions } = await load("create schema s; create table s.t ()", { platform: "postgres" });
    expect(findRelation(catalog, "s", "t")?.grants.delete).toContain("application");
    expect(assumptions).toEqual([expect.stringContaining("The SQL has no roles")]);
  });

  test("plain Postgres has nothing of Supabase", async () => {
    const sql = "create extension pgcrypto; create table t (); create role app";
    const { catalog } = await load(sql, { platform: "postgres" });
    expect([...catalog.schemas.keys()].sort()).toEqual(["information_schema", "pg_catalog", "public"]);
    expect([...catalog.roles.values()].filter((role) => role.origin !== "system")).toMatchObject([{ name: "app" }]);
    expect([...catalog.relations.values()].map((relation) => relation.grants.select)).toEqual([["postgres"]]);
  });

  test("default grants are on unless turned off", async () => {
    const query = "select has_table_privilege('anon', 't', 'select')";
    expect(await after("create table t ()", query)).toBe("t");
    expect(await after("create table t ()", query, { defaultGrants: false })).toBe("f");
  });

  test("a role that is never created is assumed, with a warning, but one created too late is an error", async () => {
    const { diagnostics } = await load(
      "create table t ();\ngrant select on t to a, b;\ngrant select on t to c; create role c;",
    );
    expect(diagnostics.map(({ severity, location }) => [severity, location?.line])).toEqual([
      ["error", 3],
      ["warning", 2],
      ["warning", 2],
    ]);
  });

  test("SQL may bring its own version of the platform", async () => {
    const sql = `create role anon nologin bypassrls in role pg_read_all_data; create schema auth;
      create table auth.users (id int); create function auth.uid() returns int return 7; create extension pgcrypto;`;
    const query =
      "select auth.uid(), rolbypassrls, pg_has_role('anon', 'pg_read_all_data', 'usage') from pg_roles where rolname = 'anon'";
    expect(await after(sql, query)).toBe("7 t t");
  });

  test("claims and storage paths read as on Supabase", async () => {
    const query = `set request.jwt.claims = '{"sub": "00000000-0000-0000-0000-000000000001", "role": "anon"}';
      select right(auth.uid()::text, 1), auth.role(), auth.email() is null as a, storage.foldername('a/b/c.tar.gz') f,
        storage.foldername('c') g, storage.foldername('') is null as h, storage.extension('a/c.tar.gz'), length(gen_random_bytes(2))`;
    expect(await after("", query)).toBe("1 anon t {a,b} {} t gz 2");
  });

  test.each([
    "create extension vector; create table t (e vector(3)); create index on t using hnsw (e vector_cosine_ops)",
    "create table t (e vector(3), c citext); insert into t values ('[1,2,3]', 'a')",
    "do $$ begin create extension earthdistance cascade; end $$; select ll_to_earth(1, 2)",
    "create extension moddatetime schema extensions; create extension pg_trgm version '0.1'; select similarity('a', 'b')",
    'create extension "uuid-ossp" with schema public; select public.uuid_generate_v4()',
    "create extension pg_cron with schema pg_catalog; select cron.schedule('a', '* * * * *', 'select 1'); table cron.job",
    "select net.http_post(url := 'x', body := '{}'), vault.create_secret('s'); table vault.decrypted_secrets",
    "create extension pg_graphql with schema graphql; create extension supabase_vault with schema vault",
    "create extension postgis; create table t (p geography(point, 4326)); select st_dwithin(p, st_point(1, 2), 3) from t",
    "create extension pgmq; create extension pgsodium; create extension http; create extension pgjwt; create extension pg_tle",
    "create extension pg_jsonschema; create extension pg_stat_statements; create extension wrappers",
    "create table t (); alter publication supabase_realtime add table t; select realtime.send('{}', 'e', 't')",
    "create table t (); create trigger w after insert on t for each row execute function supabase_functions.http_request('x')",
  ])("accepts %s", async (sql) => {
    expect((await load(sql)).diagnostics).toEqual([]);
  });
});

test("a load that takes many transactions is kept for the next request", async () => {
  const sql = `create table t (n int);
    do $$ begin for n in 1..21000 loop begin insert into t values (n); exception when others then null; end; end loop; end $$`;
  const first = await load(sql);
  expect((await load(sql)).catalog).toBe(first.catalog);
});
