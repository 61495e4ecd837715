/** Statements that fail for Hedgerow and code that it can't model. The oracle runs what they really do. */
import type { Command } from "../../../lib/core/types";
import type { AppDraft } from "./draft";

/** Adds one gap, which opens the table. */
export function addGap(draft: AppDraft, table: string): void {
  draft.dice.weighted(
    [4, () => addFailedBlock(draft, table)],
    [2, () => addFailedDefinition(draft, table)],
    [4, () => addOpaqueFunction(draft, table)],
    [1, () => addCallableDdl(draft, table)],
  );
}

/** DDL that opens a table, with `@` for its name. */
function opener(draft: AppDraft): string {
  const policy = `create policy ${draft.name("opening")} on @`;
  return draft.dice.pick([
    "alter table @ disable row level security",
    `${policy} using (true)`,
    `${policy} for select using (true)`,
    `${policy} for delete using (true)`,
    `${policy} for insert with check (true)`,
  ]);
}

/** A PL/pgSQL block that runs the DDL on the table, and comes by its name in one of several ways. */
function blockOf(draft: AppDraft, ddl: string, table: string, last = ""): string {
  const formatted = (name: string) => `execute format('${ddl.replace("@", "%I")}', ${name});`;
  const joined = (name: string) => `execute '${ddl.replace("@", `' || ${name} || '`)}';`;
  const run = draft.dice.pick([formatted, joined]);
  const [declarations, statements] = draft.dice.pick([
    ["", `${ddl.replace("@", table)};`],
    [`t text := '${table}';`, run("t")],
    ["t text := 'gone';", `if true then t := '${table}'; end if; ${run("t")}`],
    ["t text := 'gone';", `select '${table}' into t; ${formatted("t")}`],
    ["t text;", `foreach t in array array['gone', '${table}'] loop continue when t = 'gone'; ${run("t")} end loop;`],
    [`ts text[] := array['${table}'];`, run("ts[1]")],
    [
      "r record;",
      `for r in select tablename from pg_tables where tablename = '${table}' loop ${run("r.tablename")} end loop;`,
    ],
    [
      "t name;",
      `for t in select relname from pg_class where relname = 'gone' or relname = '${table}' loop ${run("t")} end loop;`,
    ],
  ]);
  return `declare ${declarations} begin ${statements} ${last} end`;
}

function addFailedBlock(draft: AppDraft, table: string): void {
  const failure = "perform 1 / 0;";
  const ddl = opener(draft);
  const helper = draft.name("migrate");
  const sql = draft.dice.chance(80)
    ? `do $$ ${blockOf(draft, ddl, table, failure)} $$;`
    : `create function ${helper}(t text) returns void language plpgsql
         as $$ begin execute format('${ddl.replace("@", "%I")}', t); ${failure} end $$;
       select ${helper}('${table}'); drop function ${helper};`;
  draft.parts.push({ sql, real: sql.replace(failure, "") });
}

/** A policy, view or function that calls a function which only the real database has. */
function addFailedDefinition(draft: AppDraft, table: string): void {
  const name = draft.name("late");
  const kind = draft.dice.pick(["policy", "view", "function"] as const);
  const sql = {
    policy: `create policy ${name} on ${table} using (gone());`,
    view: `create view ${name} as select body from ${table} where gone();`,
    function: `create function ${name}() returns table (body text) language sql security definer
      as $$ select body from ${table} where gone() $$;`,
  }[kind];
  draft.parts.push({ sql, real: sql.replace("gone()", "true") });
  if (kind === "policy") return;
  const read = `select body from ${name}${kind === "function" ? "()" : ""}`;
  draft.steps.push({ sql: read, table, command: "select", returns: true, via: { kind, name } });
}

/** The oracle's database is as it would be once somebody has called the function. */
function addCallableDdl(draft: AppDraft, table: string): void {
  const name = draft.name("alter");
  const sql = `create function ${name}() returns void language plpgsql security definer
    as $$ ${blockOf(draft, opener(draft), table)} $$;`;
  draft.parts.push({ sql, real: `${sql} do $$ begin perform ${name}(); end $$;` });
}

function addOpaqueFunction(draft: AppDraft, table: string): void {
  const { dice, seed } = draft;
  const [command, statement] = dice.pick<readonly [Command, string]>([
    ["select", "select body from @ where id = $1"],
    ["update", "update @ set body = md5(body) where id = $1 returning null::text"],
    ["delete", "delete from @ where id = $1 returning null::text"],
  ]);
  const name = draft.name("opaque");
  const dynamic = (text: string) => `begin execute ${text} into result using $1; return result; end`;
  const direct = (target: string) => `begin ${statement.replace("@", target)} into result; return result; end`;
  const aside = (): string => {
    const other = draft.name("aside");
    draft.add(`create table private.${other} (id int, body text);`);
    return other;
  };
  let path = "public";
  const body = dice.pick([
    () => dynamic(`format('${statement.replace("@", "%I")}', lower('${table}'))`),
    () => dynamic(`format('${statement.replace("@", "public.%I")}', lower('${table}'))`),
    () => dynamic(`format('${statement.replace("@", table.replace(/\d+$/, "%s"))}', abs(${seed}))`),
    () => dynamic(`format('${statement.replace("@", "%s")}', '${table}'::regclass)`),
    () =>
      dynamic(
        `format('${statement.replace("@", table).replace(/body|id/, "%I")}', lower('${command === "delete" ? "id" : "body"}'))`,
      ),
    // Hedgerow doesn't lower a body that declares a cursor over a write.
    () =>
      `unused cursor for with gone as (delete from private.${aside()} returning 1) select from gone; ${direct(table)}`,
    () => {
      // The inner function names a harmless table, for which its caller's search path finds a view.
      const [other, inner] = [draft.name("shadowed"), draft.name("inner")];
      path = "private";
      draft.add(`create table ${other} (id int, body text); revoke all on ${other} from anon, authenticated;
        create view private.${other} as select id, body from ${table};
        create function private.${inner}(int) returns text language plpgsql as $$ declare result text; ${direct(other)} $$;`);
      return `begin return private.${inner}($1); end`;
    },
  ])();
  draft.parts.push({
    sql: `create function ${name}(p_id integer) returns text language plpgsql security definer set search_path = ${path}
      as $$ declare result text; ${body} $$;`,
    isOpaque: true,
  });
  draft.steps.push({ sql: `select ${name}($.id)`, table, command, returns: true, via: { kind: "function", name } });
}
