import { describe, expect, it } from "vitest";
import { check } from "../../../test/support/engine";

/**
 * Each form of SQL is written once, around a condition. The leak leaves the condition open, and its twin keeps to the
 * caller's rows. Each has a table of its own, for which `@` stands.
 */
interface Form {
  readonly sql: (mine: string) => string;
  readonly command: string;
}

const definer = (signature: string, body: string, declare = "") =>
  `create function @_f${signature} language plpgsql security definer set search_path = public
   as $f$ declare ${declare} begin ${body} end $f$;`;
const reader = (body: string, declare?: string) => definer("(p int) returns setof @", body, declare);
const writer = (body: string, declare?: string) => definer("(p int) returns void", body, declare);

const FORMS: Record<string, Form> = {
  "a CTE that deletes": {
    command: "delete",
    sql: (mine) =>
      writer(
        `with d as (delete from @ where id = p and ${mine} returning id) select count(*) into n from d;`,
        "n int;",
      ),
  },
  "rows that a CTE returns": {
    command: "select",
    sql: (mine) =>
      reader(`return query with d as (delete from @ where id = p and ${mine} returning *) select * from d;`),
  },
  "a CTE that feeds an insert": {
    command: "insert",
    sql: (mine) =>
      `create table private.@_made (who uuid);` +
      definer(
        "(user_id uuid) returns void",
        `with m as (insert into private.@_made select user_id where ${mine} returning who)
         insert into @ (id, user_id) select 7, who from m;`,
      ),
  },
  "a call for each row": {
    command: "delete",
    sql: (mine) =>
      `create function private.@_drop(p int) returns void language sql as 'delete from public.@ where id = p';` +
      writer(`perform private.@_drop(id) from @ where id = p and ${mine};`),
  },
  "a recursive CTE": {
    command: "select",
    sql: (mine) =>
      definer(
        "(p int) returns table (line text, level int)",
        `return query with recursive tree as (
           select id, body, 0 as depth from @ where id = p and user_id = auth.uid()
           union all
           select c.id, c.body, depth + 1 from @ c join tree on c.parent = tree.id where ${mine}
         ) select body, depth from tree;`,
      ),
  },
  "a string in a variable": {
    command: "select",
    sql: (mine) =>
      reader(
        `q := 'select * from @ where ${mine}';
         if p is not null then q := q || ' and id = $1'; end if;
         return query execute q using p;`,
        "q text;",
      ),
  },
  "a quoted value": {
    command: "delete",
    sql: (mine) => writer(`q := format('delete from @ where id = %L and ${mine}', p); execute q;`, "q text;"),
  },
  "a list of table names": {
    command: "delete",
    sql: (mine) =>
      `create table @_other (user_id uuid); revoke all on @_other from anon, authenticated;` +
      writer(
        `foreach t in array array['@', '@_other'] loop execute format('delete from %I where ${mine}', t); end loop;`,
        "t text;",
      ),
  },
  MERGE: {
    command: "update",
    sql: (mine) =>
      writer(`merge into @ t using (select p as wanted) s on t.id = s.wanted
              when matched and ${mine} then update set body = 'changed'
              when not matched and auth.uid() is not null then insert (id, user_id) values (s.wanted, auth.uid());`),
  },
  "a field read through JSON": {
    command: "insert",
    sql: (mine) =>
      `create policy anyone on @ for insert to authenticated with check (true);` +
      definer(
        "() returns trigger",
        `if (${mine.replace("user_id", "(to_jsonb(new) ->> tg_argv[0])::uuid")}) is not true then raise 'no'; end if;
         return new;`,
      ) +
      `create trigger guard before insert on @ for each row execute function @_f('user_id');`,
  },
  "rows from arguments": {
    command: "delete",
    sql: (mine) =>
      definer(
        "(a int[], b jsonb) returns void",
        `delete from @ where ${mine} and (id = 1 or id in (select x from jsonb_to_recordset(b) r (x int))
           or (id, parent) in (select unnest(a), unnest(a)));`,
      ),
  },
  "a transition table": {
    command: "delete",
    sql: (mine) =>
      `create table @_in (n int);` +
      definer(
        "() returns trigger",
        `delete from @ where ${mine} and (id = 1 or id in (select n from added)); return null;`,
      ) +
      `create trigger sweep after insert on @_in referencing new table as added execute function @_f();`,
  },
  "a loop over a write": {
    command: "select",
    sql: (mine) =>
      reader(`for r in delete from @ where id = p and ${mine} returning * loop return next r; end loop;`, "r @;"),
  },
};

const table = (name: string, sql: string) =>
  `create table @ (id int primary key, user_id uuid not null, parent int, body text);
   alter table @ enable row level security;
   create policy own on @ to authenticated using (user_id = auth.uid());
   ${sql}`.replaceAll("@", name);

describe("a leak and its safe twin", () => {
  it.each(Object.entries(FORMS))("%s", async (_, { sql, command }) => {
    const schema = `create schema private; ${table("leak", sql("true"))} ${table("safe", sql("user_id = auth.uid()"))}`;
    const verdicts = await check(
      schema,
      "[leak]\ntenant = user_id\nall = owner\n[safe]\ntenant = user_id\nall = owner",
    );
    expect([verdicts[`leak ${command}`], verdicts[`safe ${command}`]]).toEqual(["VULNERABLE", "ISOLATED"]);
  });
});

describe("no false proof", () => {
  const LEAKS: Record<string, [command: string, sql: string]> = {
    "a statement still sees the rows that its CTE deletes": [
      "select",
      reader("return query with d as (delete from @ where id = p) select * from @ where id = p;"),
    ],
    "a quoted value takes its type from the column": [
      "select",
      `create extension citext; create table private.@_names (name citext check (name::text = 'A'));` +
        definer(
          "(p text) returns setof @",
          `if p = 'a' then return query execute format('select t.* from @ t, private.@_names where name = %L', p); end if;`,
        ),
    ],
    "a NULL drops the clause that it is in": [
      "select",
      definer(
        "(p text) returns setof @",
        `return query execute format('select * from @ %s', 'where user_id = auth.uid() and body = ' || quote_literal(p));`,
      ),
    ],
    "a later pass of a loop runs another string": [
      "delete",
      writer("for i in 1..2 loop execute q; q := 'delete from @'; end loop;", "q text := 'select 1';"),
    ],
    "a handler runs the string as it was when the block failed": [
      "delete",
      writer(
        "begin q := 'delete from @'; perform 1 / p; q := 'select 1'; exception when others then execute q; end;",
        "q text := 'select 1';",
      ),
    ],
    "a recursive CTE carries a value on from an earlier step": [
      "select",
      definer(
        "() returns setof text",
        `return query with recursive r (n, seen, shown) as (
           select 0, ''::text, ''::text union all select n + 1, body, seen from r, @ where n < 2
         ) select shown from r;`,
      ),
    ],
    "MERGE sets FOUND for any of its clauses": [
      "delete",
      `create table private.@_keys (k int, v int);` +
        writer(`merge into private.@_keys t using (select p as k) s on t.k = s.k
                when matched then update set v = 1 when not matched and false then insert values (1, 1);
                if found then delete from @; end if;`),
    ],
    "a caller's search path hides citext's operator": [
      "select",
      `create extension citext with schema extensions;
       create function private.@_same(a extensions.citext, b extensions.citext) returns boolean language plpgsql
         as 'begin return a = b; end';${reader("if not private.@_same('a', 'A') then return query select * from @; end if;")}`,
    ],
  };

  it.each(Object.entries(LEAKS))("%s", async (_, [command, sql]) => {
    const verdicts = await check(
      `create schema private; ${table("leak", sql)}`,
      "[leak]\ntenant = user_id\nall = owner",
    );
    expect(verdicts[`leak ${command}`]).toMatch(/^(VULNERABLE|UNKNOWN)/);
  });
});
