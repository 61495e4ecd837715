import { expect, test } from "vitest";
import { load, sharedSandbox } from "../../../test/support/sandbox";
import { must } from "../../core/unreachable";
import { baselineOf, readBaselineRows } from "./baseline";
import { baseType, descendants, findRelation, rootOf, typeOf } from "./lookup";

async function read(sql: string) {
  const { catalog, diagnostics } = await load(sql);
  expect(diagnostics).toEqual([]);
  return {
    catalog,
    table: (name: string, schema = "public") => must(findRelation(catalog, schema, name)),
    routine: (name: string) => must([...catalog.routines.values()].findLast((routine) => routine.name === name)),
  };
}

test("columns and keys use positions that skip dropped columns", async () => {
  const { table } = await read(`
    create table p (x int, id int primary key); alter table p drop x;
    create table t (x int, a int generated always as identity, b varchar(5) default 'b', c int, d int generated always as (c) stored);
    alter table t drop x, add unique nulls not distinct (c) deferrable, add primary key (a) include (b),
      add foreign key (c) references p on delete cascade not valid, add constraint n not null c not valid,
      add constraint positive check (c > 0) not valid;
    create unique index on t (c, lower(b)) where c > 1; create unique index on t (b); create unique index on t (b collate "POSIX");
    create unique index on t (b bpchar_ops);`);
  expect(table("t")).toMatchObject({
    columns: [
      { name: "a", number: 2, notNull: true, identity: "always" },
      { name: "b", typeSql: "character varying(5)", default: { sql: "'b'::character varying" } },
      { name: "c", notNull: false },
      { name: "d", generated: true },
    ],
    checks: [{ name: "positive", sql: "(c > 0)", validated: false, enforced: true }],
    foreignKeys: [
      {
        columns: [2],
        targetColumns: [0],
        target: table("p").oid,
        onDelete: "cascade",
        validated: false,
        enforced: true,
      },
    ],
  });
  const keys = table("t").uniqueKeys;
  expect(keys.map((key) => key.columns)).toEqual([[0], [2], [2, null], [1], [1], [1]]);
  expect(keys.map((key) => key.plainEquality)).toEqual([true, true, true, true, false, false]);
  expect(keys[1]).toMatchObject({ nullsDistinct: false, deferrable: true, predicate: null });
  expect(keys[2]?.predicate).toContain("OPEXPR");
});

test("partitions inherit triggers and keys, and a referenced partition adds no key", async () => {
  const { catalog, table } = await read(`
    create table p (id int primary key, x int) partition by range (id);
    create table p1 partition of p for values from (0) to (10) partition by range (id);
    create table p11 partition of p1 default;
    create table c (id int references p); create table off (id int references p); alter table off disable trigger all;
    create table heir () inherits (c);
    create function f() returns trigger language plpgsql as 'begin return new; end';
    create trigger t before insert or update of x on p for each row when (new.x > 0) execute function f('é', 'a b');
    insert into p values (1);`);
  expect(table("c").foreignKeys).toMatchObject([{ target: table("p").oid, enforced: true }]);
  expect(table("off").foreignKeys).toMatchObject([{ enforced: false }]);
  expect(table("p11").triggers).toMatchObject([
    { cloned: true, timing: "before", perRow: true, commands: ["insert", "update"], updateOf: [1], args: ["é", "a b"] },
  ]);
  expect(table("p11").partitionBound).toContain("id < 10");
  expect(["p11", "heir"].map((name) => rootOf(catalog, table(name)).name)).toEqual(["p", "heir"]);
  expect(descendants(catalog, table("p")).map((relation) => relation.name)).toEqual(["p1", "p11"]);
  expect(["p", "p11", "c"].map((name) => table(name).hasRows)).toEqual([true, true, false]);
});

test("views, rules, types and buckets", async () => {
  const { catalog, table } = await read(`
    create type e as enum ('b'); alter type e add value 'a' before 'b';
    create domain d as char(2) not null check (value <> 'x'); create domain dd as d;
    create table t (e e[], d dd);
    create view v with (security_invoker = on) as table t with local check option;
    create view total as select count(*) from t; create rule r as on delete to total do instead delete from t;
    create materialized view m as table t with no data;
    create collation loose (provider = icu, locale = 'und', deterministic = false);
    insert into storage.buckets (id, name, public) values ('a', 'a', true), ('b', 'b', null);`);
  expect(table("v").view).toMatchObject({
    securityInvoker: true,
    checkOption: "local",
    writable: ["insert", "update", "delete"],
  });
  expect(table("total")).toMatchObject({
    view: { securityInvoker: false, writable: ["delete"] },
    rules: [{ command: "delete" }],
  });
  expect(table("m")).toMatchObject({ kind: "materialized", hasRows: false, view: { writable: [] } });
  const [array, domain] = table("t").columns.map((column) => typeOf(catalog, column.type));
  expect(array?.sql).toBe("public.e[]");
  expect(array?.shape.kind === "array" && typeOf(catalog, array.shape.element).shape).toEqual({
    kind: "enum",
    labels: ["a", "b"],
  });
  expect(baseType(catalog, must(domain).oid).sql).toBe("pg_catalog.bpchar");
  expect(catalog.nondeterministicCollations.size).toBe(1);
  expect(catalog.buckets).toEqual([
    { id: "a", isPublic: true },
    { id: "b", isPublic: false },
  ]);
});

test("each object is traced to the statement that last defined it", async () => {
  const { table, routine } = await read(`create table t (a int);
    create function f() returns trigger language plpgsql as 'begin return new; end';
    create policy p on t using (true); create policy q on t using (true);
    create trigger g before insert on t for each row execute function f();
    do $$ begin begin execute format('create policy r on %I using (false)', 't'); exception when others then end; end $$;
    alter policy q on t using (a = 1);
    create or replace function f() returns trigger language plpgsql set search_path = ''
    as $$ begin return null; end $$;
    begin; alter policy p on t using (false); rollback;
    grant all on t to anon; revoke all on function f from anon; alter table t disable trigger g, add b int;`);
  expect(table("t").location?.line).toBe(1);
  expect(table("t").policies.map((policy) => policy.location?.line)).toEqual([3, 6, 5]);
  expect(table("t").triggers).toMatchObject([{ mode: "disabled", location: { line: 4 } }]);
  expect(routine("f")).toMatchObject({ location: { line: 7 }, bodyLine: 8, settings: { search_path: '""' } });
});

test("a routine keeps its origin only while its definition is unchanged", async () => {
  const { routine, table } = await read(`
    create or replace function auth.role() returns text language sql stable as $$ select 'x' $$;
    alter function auth.email() security definer; revoke all on function auth.uid(), pg_catalog.md5(bytea) from public;
    create extension citext; alter extension citext set schema extensions; alter extension pgcrypto set schema public;
    create extension pg_net; create function mine() returns int return 1; create table t ();
    alter extension citext add function mine(); alter extension citext add table t;
    create or replace function extensions.uuid_nil() returns uuid language sql return null::uuid;`);
  const names = ["role", "email", "uid", "md5", "citext_eq", "gen_salt", "uuid_generate_v4", "mine", "uuid_nil"];
  expect(names.map((name) => routine(name).origin).join(" ")).toBe(
    "app app platform system system system system app app",
  );
  expect(routine("md5").execute).toEqual(["postgres"]);
  expect(routine("http_post")).toMatchObject({ origin: "system", extension: "pg_net", standIn: true, source: null });
  expect([table("t"), table("users", "auth"), table("_http_response", "net")].map(({ origin }) => origin)).toEqual([
    "app",
    "platform",
    "system",
  ]);
  expect((await read("")).routine("md5").execute).toContain("public");
});

test("the SQL's own names can't shadow the reader's", async () => {
  const { table } = await read(`
    create table t (a int); create policy p on t to anon using (exists (select from t));
    create table pg_policy (); create temp table pg_class ();
    create function json_agg(record) returns json language plpgsql as 'begin return null; end';
    create function never(oid, int) returns boolean return false;
    create operator >= (leftarg = oid, rightarg = int, function = never);
    set search_path = public, pg_catalog;`);
  expect(table("t").policies).toMatchObject([
    { roles: ["anon"], using: { sql: expect.stringContaining("FROM t t_1") } },
  ]);
});

test("the baseline that the build stored is the catalog that Postgres starts with", async () => {
  const sandbox = await sharedSandbox();
  const rows = await readBaselineRows(await sandbox.openSession());
  expect(baselineOf(rows, sandbox.baseline.transactionId)).toEqual(sandbox.baseline);
});
