/** Safe schemas, each with one opaque part. Without that part, the owner's notes would be ISOLATED. */
import { DEFINER, table } from "../false-proofs/trap";

export const LOOSE =
  "create collation loose (provider = icu, locale = '@colStrength=secondary', deterministic = false);";

const sql = (name: string, returns: string, body: string, options = ""): string =>
  `create function ${name} returns ${returns} language sql ${options} as $$ ${body} $$;`;
const policy = (condition: string): string => `create policy also on notes for select using (${condition});`;
const never = (options: string, body = "select false"): string =>
  sql("never()", "boolean", body, options) + policy("never()");
const hidden = (signature: string, returns: string): string =>
  `create schema hidden; ${sql(`hidden.${signature}`, returns, `select to_json(body)::${returns} from notes`, DEFINER)}`;
const WRITING_KEY = `${sql("wipe(int)", "int", "delete from notes returning 1", DEFINER)}
  revoke all on function wipe from public, anon, authenticated; ${sql("key(int)", "int", "select public.wipe($1)", "immutable")}
  revoke all on function key from public, anon, authenticated;`;
const MOOD = `create type mood as enum ('up'); ${sql("alike(mood, mood)", "boolean", "select true", "immutable")}`;

/** Each is SQL to add to the notes. */
export const CATALOG_SAMPLES: Readonly<Record<string, string>> = {
  "a media type handler": `create domain "text/csv" as text; ${hidden("step(text, int)", "text")}
    ${sql("finish(text)", '"text/csv"', "select $1")}
    create aggregate csv (int) (sfunc = hidden.step, stype = text, finalfunc = finish);
    revoke all on function csv from public, anon, authenticated;`,
  "an access method": "create access method other type table handler heap_tableam_handler;",
  "a member of a built-in operator family": `${MOOD} create operator == (function = alike, leftarg = mood, rightarg = mood);
    alter operator family integer_ops using btree add operator 3 == (mood, mood);`,
  "a cast to JSON": `${MOOD} ${hidden("print(mood)", "json")} create cast (mood as json) with function hidden.print;`,
  "a variable with a column's loose collation": `${LOOSE} ${table("names", "name text collate loose")}
    create function never() returns boolean language plpgsql as $$ declare a names.name%type := 'a'; begin return a = 'A'; end $$;
    ${policy("never()")}`,
  "a login trigger": `create function greet() returns event_trigger language plpgsql as $$ begin end $$;
    create event trigger greet on login execute function greet();`,
  "an event trigger that callers can fire": `${sql("scratch()", "void", "create temp table scratch (at int)")}
    create function wipe() returns event_trigger language plpgsql ${DEFINER} as $$ begin delete from notes; end $$;
    create event trigger wipe on ddl_command_end execute function wipe();`,
  "a role's setting": "alter role authenticator set session_replication_role = replica;",
  "a foreign partition": `create foreign data wrapper far; create server far foreign data wrapper far;
    create table log (at int) partition by list (at); create foreign table far partition of log default server far;`,
  "an index that writes": `${WRITING_KEY} create index on notes (key(id));`,
  "a partition key that writes": `${WRITING_KEY} create table log (at int) partition by list (key(at));`,
  "a partition that is being detached": `create table log (at int) partition by list (at);
    create table old partition of log for values in (1); update pg_inherits set inhdetachpending = true where inhrelid = 'old'::regclass;`,
  "a default operator class": `${MOOD} create operator == (function = alike, leftarg = mood, rightarg = mood);
    create operator class moods default for type mood using hash as operator 1 ==;`,
  "an operator's negator": `${sql("apart(int, int)", "boolean", "select true")}
    create operator !! (function = apart, leftarg = int, rightarg = int, negator = ===); ${sql("near(int, int)", "boolean", "select true")}
    create operator === (function = near, leftarg = int, rightarg = int); ${policy("not id !! 1")}`,
  "a support function": never("support textlike_support"),
  "a leakproof function that raises":
    "create function tell(text) returns boolean leakproof language plpgsql as $$ begin raise '%', $1; end $$;",
  "an immutable function of the caller":
    sql("me()", "uuid", "select auth.uid()", "immutable") + policy("user_id = me()"),
  "a default argument from another schema": `${hidden("latest()", "text")} ${sql("echo(said text default hidden.latest())", "text", "select said")}`,
  "a function's setting": never("set transform_null_equals = on", "select null::int = null"),
  "a foreign key that is half disabled": `${table("folders", "id int primary key")}
    alter table notes add folder int references folders on delete cascade; alter table notes disable trigger all;`,
  "a base type": `create type raw;
    create function raw_in(cstring) returns raw language internal immutable strict as 'int4in';
    create function raw_out(raw) returns cstring language internal immutable strict as 'int4out';
    revoke all on function raw_in, raw_out from public, anon, authenticated;
    create type raw (input = raw_in, output = raw_out, like = int4);`,
};

/** What the node samples refer to. */
export const NODE_SUPPORT = `${LOOSE} create type pair as (a int, b int);
  ${table("parent", "id int")} ${table("child", "more int")} alter table child add id int, inherit parent;
  ${sql("alike(text, text)", "boolean", "select $1 = $2")}`;

const WALK = "with recursive walk (n) as (select 1 union all select n from walk where false)";

/** Each is a condition that is never TRUE. */
export const CONDITION_SAMPLES: Readonly<Record<string, string>> = {
  "a length limit on an array": "'b' = any (array['a']::varchar[]::varchar(1)[]::varchar(2)[])",
  "a multidimensional array": "2 = any (array[array[1]])",
  SEARCH: `exists (${WALK} search depth first by n set place select from walk where n = 2)`,
  CYCLE: `exists (${WALK} cycle n set looped using path select from walk where n = 2)`,
  "a conversion between row types": "(row(1, 1)::child::parent).id = 2",
  "a call with a loose collation": "alike('a' collate loose, 'b')",
  "grouping sets": "exists (select from (values (1)) one (n) group by rollup (n) having grouping(n) = 2)",
  "a SQL/JSON query": "json_value('1'::jsonb, '$') = '2'",
  "a SQL/JSON constructor": "json_object('a': 1) is null",
  "IS JSON": "'{' is json",
  "a table function": "exists (select from json_table('[]'::jsonb, '$[*]' columns (n int)))",
  TABLESAMPLE: "exists (select from parent tablesample system (0))",
  "EXCEPT ALL": "exists (select 1 except all select 1)",
  "a rounded time": "current_timestamp(0) is null",
  "an array slice": "2 = any ((array[1, 2])[1:1])",
  "a window's frame": "(select sum(1) over (rows 1 preceding)) = 2",
  "an XML expression": "xmlelement(name a) is null",
};

/** Each is a statement that gives one row, with a value other than 2. */
export const STATEMENT_SAMPLES: Readonly<Record<string, string>> = {
  "an assignment to a field": "insert into log (id, pair.a) values (1, 1) returning (pair).a",
  "an assignment to an element": "insert into log (id, list[1]) values (1, 1) returning list[1]",
  MERGE: "merge into log using (select) one on false when not matched then insert (id) values (1) returning id",
  "ON CONFLICT DO SELECT": "insert into log (id) values (1) on conflict (id) do select for update returning id",
  "RETURNING OLD": "insert into log (id) values (1) returning old.id",
};
