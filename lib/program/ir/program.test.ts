import { describe, expect, test } from "vitest";
import { lowered } from "../../../test/support/ir";
import { load } from "../../../test/support/sandbox";
import { must } from "../../core/unreachable";
import { directEffectsOf } from "./effect-summary";
import { lowerProgram } from "./program";
import { type Gap, ROW } from "./types";
import { assignedSlots, columnsUsed, containsStatement, WHOLE_ROW, walkIr } from "./walk";

describe("stored expressions", () => {
  test("are about the row, by dense column index", async () => {
    const { code, printer, catalog, program } = await lowered(`
      create domain tag as text default 'none' check (value <> '');
      create table t (gone int, id int primary key check (id > 0), name tag, twice int generated always as (id * 2) stored);
      alter table t drop column gone;
      create unique index on t (twice, lower(name)) where id <> 1;
      create policy p on t using (exists (select from t o where o.id = t.twice)) with check (t is not null);
      create view v as select name from t where id = 1;
      create table parts (k int) partition by range (k);
      create table low partition of parts for values from (1) to (5);`);
    const print = (expr) => printer().expr(expr);
    const { policies, checks, defaults, uniqueKeys } = code("t");
    expect(print(policies[0].using)).toBe("exists(select from t A where (A.0 = row.2))");
    expect(print(policies[0].withCheck)).toBe("(not row.0 is null and not row.1 is null and not row.2 is null)");
    expect(checks.map(print)).toEqual(["(row.0 > 0)"]);
    expect(defaults.map(print)).toEqual(["-", "relabel<tag>('none')", "(row.0 * 2)"]);
    expect([...uniqueKeys[1].parts, uniqueKeys[1].predicate].map(print)).toEqual([
      "row.2",
      "lower(relabel<text>(row.1))",
      "(row.0 <> 1)",
    ]);
    expect(printer().query(code("v").view)).toBe("select A.1 from t A where (A.0 = 1)");
    expect(print(code("low").partitionBound)).toBe("(not row.0 is null and (row.0 >= 1) and (row.0 < 5))");
    const tag = must([...catalog.types.values()].find(({ name }) => name === "tag"));
    expect(program.domainChecks.get(tag.oid).map(print)).toEqual(["($0 <> '')"]);
  });

  test("have constants as Postgres prints them", async () => {
    const literals = [
      ...[
        "true",
        "'-32768'::int2",
        "'-2147483648'::int4",
        "'-9007199254740993'::int8",
        "1.50",
        "'-1'::numeric",
        "'NaN'::numeric",
      ],
      ...[
        "'1e300'::float8",
        "'0.1'::float4",
        "''::text",
        "E'it''s \\\\ \\n \"é\" 🙂 ) ] }'::text",
        "'a '::bpchar",
        "'n'::name",
      ],
      ...[
        "'A0EEBC999C0B4EF8BB6D6BB9BD380A11'::uuid",
        "'b c'::mood",
        '\'{"b":1, "a":"\'\'"}\'::jsonb',
        "'\\x00ff'::bytea",
      ],
      ...["'2020-01-01 03:00+03'::timestamptz", "'Jan 2 2020'::date", "'36 hours'::interval", "'[1,3]'::int4range"],
      ...["'{{1},{2}}'::int[]", "'[0:1]={1,2}'::int[]", "'101'::varbit", `'${"long ".repeat(2000)}'::text`],
    ];
    const { db, code } = await lowered(`
      set timezone = 'Asia/Tokyo';
      create type mood as enum ('a', 'b c');
      create view v as select ${literals.map((literal, index) => `${literal} c${index}`)};`);
    const [row] = await db.rows("select * from v");
    expect(code("v").view.outputs.map((output) => output.text)).toEqual(Object.values(row));
  });

  test("have array constants as arrays of constants", async () => {
    const { code } = await lowered(
      `create view v as select '{a,"b,c",NULL,"NULL","\\"{\\\\",""}'::text[] a, '{}'::uuid[] b`,
    );
    const items = code("v").view.outputs.map((output) => output.items.map((item) => item.text));
    expect(items).toEqual([["a", "b,c", null, "NULL", '"{\\', ""], []]);
  });

  test("survive names that look like the tree's own syntax", async () => {
    const { code, printer } = await lowered(`
      create table t (":varno" int, "<>" int, "{ ( \\" int);
      create view v as with "a b" as (select * from t ":x") select "{ ( \\" as ":constvalue" from "a b";`);
    expect(printer().query(code("v").view)).toBe("select B.2 from (select A.0, A.1, A.2 from t A) B");
  });

  test("stay small when inlining would explode", async () => {
    const steps = Array.from({ length: 24 }, (_, n) => `c${n + 1} as (select a.id from c${n} a, c${n} b)`);
    const { code, relation } = await lowered(
      `create table t (id int); create view v as with c0 as (select id from t), ${steps} select id from c24`,
    );
    const gaps: Gap[] = [];
    walkIr(code("v").view, { gap: (gap) => gaps.push(gap) });
    expect(gaps.some((gap) => gap.what === "a very large query" && gap.summary.reads.has(relation("t").oid))).toBe(
      true,
    );
  });
});

describe("triggers", () => {
  test("are compiled for their table, and shared where they can't differ", async () => {
    const { code, printer } = await lowered(`
      create extension moddatetime;
      create table a (id int, at timestamptz);
      create table b (at date, id int);
      create function touch() returns trigger language plpgsql as $$ begin new.at = now(); return new; end $$;
      create function tell() returns trigger language plpgsql as $$
        begin perform tg_table_name, tg_when, tg_argv[0], tg_argv[2]; return null; end $$;
      create trigger t1 before update on a for each row when (old.id <> new.id) execute function touch();
      create trigger t2 before insert on a for each row execute function touch();
      create trigger t3 after delete on a for each row execute function tell('x"y', 'z');
      create trigger t4 before update on a for each row execute function moddatetime(at);
      create trigger t1 before update on b for each row execute function touch();`);
    const [t1, t2, t3, t4] = code("a").triggers;
    expect(printer().expr(t1.when)).toBe("(old.0 <> row.0)");
    expect(printer(t1.body).body()).toBe("new.1 := now(); return new");
    expect(t2.body).toBe(t1.body);
    expect(printer(code("b").triggers[0].body).body()).toBe("new.0 := date(now()); return new");
    expect(printer(t3.body).body()).toBe(`select name 'a', 'AFTER', 'x"y', null; return null`);
    expect(printer(t4.body).body()).toBe("new.1 := <a call of moddatetime | of new>; return new");
  });
});

describe("trigger functions", () => {
  test("lose the branches for other tables", async () => {
    const { code, printer } = await lowered(`
      create table a (x int);
      create table log (n int);
      create function f() returns trigger language plpgsql as $$ begin
        if tg_table_name = 'a' and new.x > 0 then new.x := 1; elsif tg_table_name in ('b', 'c') then delete from log; end if;
        case tg_table_name when 'a' then return new; else return null; end case;
      end $$;
      create trigger f before insert on a for each row execute function f();`);
    expect(printer(code("a").triggers[0].body).body()).toBe(
      "if ((name 'a' = name 'a') and (new.0 > 0)) { new.0 := 1 }; return new",
    );
  });

  test("read their own table through a transition table, whatever it is called", async () => {
    const { code, printer } = await lowered(`
      create table a (x int);
      create table added (x int);
      create table log (n int);
      create function f() returns trigger language plpgsql as 'begin insert into log select x from added; return null; end';
      create trigger f after insert on a referencing new table as added execute function f();`);
    expect(printer(code("a").triggers[0].body).body()).toMatch(/^insert log .*<a transition table \| read a>/);
  });
});

describe("bodies", () => {
  test("that Postgres stored as trees are lowered as they were bound", async () => {
    const { text } = await lowered(`
      create table t (id int);
      create function one(a int) returns bigint language sql return a;
      create function two(a int) returns int language sql begin atomic delete from t; select id from t where id = a; end;
      alter table t rename to renamed;`);
    expect(text("one")).toBe("return int8(a)");
    expect(text("two")).toBe("delete renamed A; select B.0 from renamed B where (B.0 = a) into result; return result");
  });

  test("in another language may do anything", async () => {
    const { text } = await lowered("create function f(text) returns int language internal as 'textlen'");
    expect(text("f")).toBe("<a function in internal | anything, session | of $1> sets $1 returns");
  });

  test("are not trusted where a caller's search path changes a name", async () => {
    const { text } = await lowered(`
      create schema private;
      create table t (id int);
      create table private.t (id int);
      create function bare() returns void language sql as 'delete from t';
      create function qualified() returns void language sql as 'delete from public.t';
      create function uncalled() returns void language sql as 'delete from t';
      create function caller() returns void language sql set search_path = private, public as 'select bare(), qualified()';`);
    expect(text("bare")).toContain("search path | delete t, delete t, read private.t, read t>");
    expect([text("qualified"), text("uncalled")]).toEqual(["delete t A; return", "delete t A; return"]);
  });

  test("are trusted under a path that names pg_catalog first, as Postgres searches it anyway", async () => {
    const { text } = await lowered(`
      create function public.upper(text) returns text language sql as 'select $1';
      create function first() returns text language sql as $$ select upper('a') $$;
      create function last() returns text language sql as $$ select upper('a') $$;
      create function usual() returns text language sql set search_path = pg_catalog, public as 'select first()';
      create function odd() returns text language sql set search_path = public, pg_catalog as 'select last()';`);
    expect(text("first")).not.toContain("search path");
    expect(text("last")).toContain("search path");
  });

  test("may switch to a search path that changes no name", async () => {
    const functions = `
      create schema private;
      create table t (id int);
      create table private.t (id int);
      create function usual() returns void language plpgsql as $$
        begin set local search_path to public, pg_temp; perform set_config('search_path', '', true); end $$;
      create function other() returns void language sql as $$ select set_config('search_path', 'private', true) $$;`;
    const unbounded = async (sql: string) => {
      const { catalog, body } = await lowered(sql);
      return ["usual", "other"].filter((name) => directEffectsOf(catalog, body(name).statements).anything);
    };
    expect(await unbounded(functions)).toEqual(["other"]);
    const blind = "create function blind() returns void language sql set search_path = '' as 'select'";
    expect(await unbounded(`${functions} create extension citext; ${blind}`)).toEqual(["usual", "other"]);
    const rivals = ["delete from t", "select usual(); delete from t"].map(
      (body, index) =>
        `create function rival${index}() returns void language sql set search_path = private, public as '${body}';`,
    );
    const { text } = await lowered(functions + rivals.join(""));
    expect(text("rival0")).toBe("delete private.t A; return");
    expect(text("rival1")).toContain("search path | ");
  });

  test("may meet either overload of an operator that a switch of the search path hides", async () => {
    const schema = (start: string) => `create extension citext with schema extensions;
      create function harden() returns void language plpgsql as $$ begin ${start} end $$;
      create function differs(a citext) returns boolean language sql as $$ select a <> 'A' $$;`;
    const { catalog, body, text } = await lowered(schema("set local search_path = pg_temp, public;"));
    expect(directEffectsOf(catalog, body("harden").statements).anything).toBe(false);
    expect(text("differs")).toContain("search path may hide");
    expect((await lowered(schema(""))).text("differs")).not.toContain("search path may hide");
  });

  test("that read a temporary table depend on whatever any function stores in one", async () => {
    const { text } = await lowered(`
      create table t (id int);
      create function fill() returns void language plpgsql as 'begin create temp table staged as select id from t; end';
      create function drain() returns setof int language plpgsql as 'begin return query select id from staged; end';`);
    expect(text("drain")).toBe("<a statement that does not compile | read t> returns; return");
  });

  test("give each write and gap its line in the file", async () => {
    const { body } = await lowered(
      [
        "create table t (id int);",
        "create function f(a text) returns void language plpgsql",
        "as $$",
        "begin /* one",
        "two */",
        "  perform 'x",
        "y';",
        "  delete from t;",
        "  execute a;",
        "end $$;",
      ].join("\n"),
    );
    const [, write, dynamic] = body("f").statements;
    expect([write.location.line, dynamic.gap.location.line]).toEqual([8, 9]);
  });

  test("leave nothing in the database, and fire no event trigger", async () => {
    const { db, catalog } = await load(`
      create function f() returns int language plpgsql as 'declare r record; begin select 1.5 a into r; return r.a; end';
      create function refuse() returns event_trigger language plpgsql as 'begin raise exception $$no$$; end';
      create event trigger refuse on ddl_command_start execute function refuse();`);
    const state =
      "select (select count(*) from pg_proc) p, (select count(*) from pg_type) t, current_setting('search_path') s";
    const before = await db.rows(state);
    const program = await lowerProgram(db, catalog);
    expect(await db.rows(state)).toEqual(before);
    const f = must([...catalog.routines.values()].find(({ name }) => name === "f"));
    expect(program.bodies.get(f.oid).statements.map(({ kind }) => kind)).toEqual(["select", "return"]);
  });
});

test("the walkers find what is nested", async () => {
  const { body, code } = await lowered(`
    create table t (a int, b int, c int);
    create policy p on t using (a = 1 or exists (select from t o where o.b = t.c)) with check (to_jsonb(t) ? 'a');
    create function f(x int, y int, z int) returns void language plpgsql as $$
      begin loop begin if x > 0 then select a into y from t; end if; exception when others then z := 1; end; end loop; end $$;`);
  const [{ using, withCheck }] = code("t").policies;
  expect(columnsUsed(using, ROW)).toEqual(new Set([0, 2]));
  expect(columnsUsed(withCheck, ROW)).toEqual(new Set([WHOLE_ROW]));
  const { statements } = body("f");
  expect(assignedSlots(statements)).toEqual(new Set([1, 2]));
  expect([containsStatement(statements, "assign"), containsStatement(statements, "write")]).toEqual([true, false]);
});

test("the effects of a rule include those of its WHERE", async () => {
  const { code, printer } = await lowered(`
    create table a (id int); create table b (id int);
    create function f() returns boolean language sql as 'select true';
    create rule r as on insert to a where f() and exists (select from b) do instead nothing;`);
  expect(printer().summary(code("a").rules[0].summary)).toMatch(/^call f, .*read b$/);
});

test("only the functions that something could call are lowered", async () => {
  const names = ["open", "inner_one", "in_policy", "in_intent", "unused"];
  const { db, catalog } = await load(
    `${names.map((name) => `create function ${name}() returns boolean language sql as 'select true';`).join("")}
     create or replace function open() returns boolean language sql as 'select inner_one()';
     revoke all on function inner_one, in_policy, in_intent, unused from public, anon, authenticated;
     create table t (id uuid default auth.uid()); create policy p on t using (in_policy());`,
  );
  const { bodies } = await lowerProgram(db, catalog, "[t]\nall = in_intent()");
  const kept = [...bodies.keys()].map((oid) => must(catalog.routines.get(oid)).name);
  expect(names.filter((name) => kept.includes(name))).toEqual(["open", "inner_one", "in_policy", "in_intent"]);
  expect(kept).not.toContain("foldername");
});
