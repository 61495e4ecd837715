import { describe, expect, test } from "vitest";
import { load } from "../../../test/support/sandbox";
import { type Database, SandboxCrash } from "../connection";

async function value(db: Database, sql: string) {
  const outcome = await db.trial(sql);
  return outcome.ok ? Object.values(outcome.rows[0] ?? {})[0] : outcome.error.code;
}

const RECURSIVE = `
  create table t (id int);
  insert into t values (1);
  create function ok() returns boolean language plpgsql as $$ begin return exists (select from t); end $$;
  alter table t enable row level security;
  create policy p on t using (ok());`;

describe("a stack overflow", () => {
  test("is error 54001, and the instance lives", async () => {
    const { db } = await load(RECURSIVE);
    expect(await value(db, "set role anon; select * from t")).toBe("54001");
    expect(await value(db, "select count(*) from t")).toBe("1");
  });

  test("that gets past the guard is a crash, never an empty result, and the next load starts anew", async () => {
    const { db } = await load(RECURSIVE);
    await expect(db.trial("set max_stack_depth = '7MB'; set role anon; select * from t")).rejects.toThrow(SandboxCrash);
    await expect(db.trial("select 1")).rejects.toThrow(SandboxCrash);
    expect(await value((await load(RECURSIVE)).db, "select count(*) from t")).toBe("1");
  });

  test("while loading costs one statement", async () => {
    const { failures, db } = await load(
      `${RECURSIVE} set role anon;\nselect * from t; reset role; create table later ();`,
    );
    expect(failures.map((failure) => failure.location.line)).toEqual([7]);
    expect(await value(db, "select count(*) from later")).toBe("0");
  });

  test("is not raised by a long but finite expression", async () => {
    const sum = Array.from({ length: 300 }, () => "a").join(" + ");
    const { failures, catalog } = await load(`create table t (a int); create policy p on t using (${sum} > 0);`);
    expect(failures).toEqual([]);
    expect([...catalog.relations.values()].at(-1)?.policies).toHaveLength(1);
  });
});

describe("the connection", () => {
  test("keeps what a script did only if all of it ran", async () => {
    const { db } = await load("create table t (id int primary key)");
    expect(await db.run("insert into t values (1); update t set id = 2")).toMatchObject({
      ok: true,
      status: "UPDATE 1",
      rows: [],
    });
    expect(await db.run("insert into t values (3); insert into t values (2)")).toMatchObject({
      error: { code: "23505", constraint: "t_pkey" },
    });
    expect(await db.run("select '😀' frm t")).toMatchObject({ error: { code: "42601", position: 16 } });
    expect(await value(db, "select 1\0; delete from t")).toBe("22021");
    await db.trial("delete from t");
    expect(await db.rows("select id, null as nothing, true as yes from t")).toEqual([
      { id: "2", nothing: null, yes: "t" },
    ]);
    await expect(db.rows("select 1/0")).rejects.toThrow("division by zero");
  });

  test("undoes a trial's role, session user and settings", async () => {
    const { db } = await load("");
    await db.run("set app.kept = 'yes'");
    expect(await value(db, "set session authorization anon; set app.tenant = '1'; select session_user")).toBe("anon");
    expect(await value(db, "select session_user || ' ' || current_user")).toBe("postgres postgres");
    expect(await value(db, "select current_setting('app.tenant', true)")).toBeNull();
    expect(await value(db, "select current_setting('app.tenant')")).toBe("42704");
    expect(await value(db, "select current_setting('app.kept')")).toBe("yes");
  });

  test("survives half a surrogate pair", async () => {
    const { db } = await load("create table t as select '\ud83d\u20ac\u20ac\udc00' as a");
    expect(await value(db, "select a || '\ud83d\u20ac' from t")).toBe("\ufffd€€\ufffd\ufffd€");
  });

  test("takes overlapping calls in turn", async () => {
    const { db } = await load("create table t (id int)");
    await Promise.all([db.run("insert into t values (1)"), db.trial("delete from t"), db.run("select 1/0")]);
    expect(await value(db, "select count(*) from t")).toBe("1");
  });

  test("crashes if a script commits, and what it committed is gone at the next load", async () => {
    const { db } = await load("create table t ()");
    await expect(db.trial("commit")).rejects.toThrow(SandboxCrash);
    expect((await load("create table t ()")).failures).toEqual([]);
  });

  test("is closed by the load of another schema", async () => {
    const { db } = await load("");
    await load("create table t ()");
    await expect(db.run("select 1")).rejects.toThrow("replaced");
  });

  test("leaves no timer to keep the process alive", async () => {
    const timers = () => process.getActiveResourcesInfo().filter((resource) => resource === "Timeout").length;
    const { db } = await load("");
    const before = timers();
    await db.trial("set statement_timeout = '1h'; select 1");
    expect(timers()).toBeLessThanOrEqual(before);
  });
});

describe("no load affects a later one", () => {
  const STATE = `select json_build_array(
    session_user, current_user, current_setting('search_path'), current_setting('row_security'), current_setting('timezone'),
    current_setting('app.tenant', true), pg_get_functiondef('auth.uid'::regproc),
    (select count(*) from pg_class), (select json_agg(r order by rolname) from pg_roles r), (select count(*) from auth.users),
    (select count(*) from pg_prepared_statements), (select count(*) from pg_locks where locktype = 'advisory'),
    (select count(*) from pg_db_role_setting), (select count(*) from pg_listening_channels()),
    (select count(*) from pg_cursors), (select count(*) from pg_available_extensions),
    (select count(*) from pg_ls_dir('/tmp') name where name = 'left'))::text`;
  const observe = async () => (await (await load(`create table seen as ${STATE} as state`)).db.rows("table seen"))[0];

  test.each([
    "begin; create table t (); create role r; commit; create table u (); end;",
    "begin; set local role anon; commit; create table t (); alter role anon bypassrls;",
    "create type e as enum ('a'); alter type e add value 'b'; insert into auth.users (id) values (gen_random_uuid());",
    "do $$ begin create table t (); commit; end $$",
    "set session authorization anon",
    "set role anon; set search_path = ''; set row_security = off; set timezone = 'Asia/Tokyo'",
    "select set_config('app' || '.tenant', '1', false)",
    "prepare p as select 1; select pg_advisory_lock(1); listen x; declare c cursor with hold for select 1",
    "alter role anon bypassrls; alter database postgres set app.tenant = 1; alter role postgres set search_path = ''",
    "create or replace function auth.uid() returns uuid language sql return null::uuid",
    "create extension citext; create extension pg_cron",
    "do $$ begin copy (select 1) to '/tmp/left'; end $$",
    "create table t (); grant select on t to own_role",
  ])("%s", async (sql) => {
    const before = await observe();
    const { db, failures } = await load(sql);
    expect(failures).toEqual([]);
    await db.run("set app.tenant = '2'; prepare q as select 1; select pg_advisory_lock(2)");
    expect(await observe()).toEqual(before);
  });
});
