/** What the user's server does that the sandbox doesn't: its version, and what its API serves. */
import { describe, expect, test } from "vitest";
import { analyse, check, verdictsOf } from "../support/engine";
import { load } from "../support/sandbox";
import { DEFINER, lookup, notes, OWN, OWNER_ONLY, table } from "./trap";

const GUARDED = `${notes()} create policy own on notes to authenticated using (${OWN});`;
const BODY = "as $$ select body from public.notes $$";
const verdict = async (sql: string, options = {}, cell = "notes select") =>
  (await check(`${GUARDED} ${sql}`, OWNER_ONLY, options))[cell];

describe("what the API serves", () => {
  const API = `create schema api; grant usage on schema api to authenticated;
    create function api.note() returns text language sql ${DEFINER} ${BODY};`;

  test.each([
    ["the database's setting", "alter database postgres set pgrst.db_schemas to 'public, api';"],
    [
      "a function's setting",
      `create schema config; create function config.load() returns text language sql
        as $$ select set_config('pgrst.db_schemas', 'public, api', true) $$;`,
    ],
    [
      "a function's SET",
      `create schema config; create function config.load() returns void language plpgsql
        as $$ begin set local pgrst.db_schemas = 'public, api'; end $$;`,
    ],
    [
      "a table of settings",
      `create schema config; create table config.settings (name text, value text);
      create function config.load() returns text language sql as $$ select set_config(name, value, true) from config.settings $$;
      alter role authenticator set pgrst.db_pre_config = 'config.load';`,
    ],
    ["the API's root function", "alter role authenticator set pgrst.db_root_spec = 'api.note';"],
  ])("a schema in %s", async (_, setting) => {
    expect(await verdict(API + setting)).toBe("VULNERABLE");
  });

  test.each([
    ["another role for visitors", "alter role authenticator set pgrst.db_anon_role = 'guest';"],
    [
      "a function that returns the JWT secret",
      "create function secret() returns text language sql as $$ select current_setting('app.settings.jwt_secret') $$;",
    ],
    [
      "an argument's domain",
      `create function extensions.valid(wanted int) returns boolean language plpgsql ${DEFINER}
        as $$ begin raise '%', (select body from notes where id = wanted); end $$;
      create domain note_id as int check (extensions.valid(value)); create function ping(note_id) returns int return 1;`,
    ],
  ])("%s withholds the proof", async (_, sql) => {
    expect(await verdict(sql)).toBe("UNKNOWN incomplete-schema");
  });

  test("a policy for the database's new owner withholds the proof", async () => {
    const sql =
      "alter database postgres owner to authenticated; create policy every on notes to pg_database_owner using (true);";
    expect(verdictsOf(await analyse(GUARDED + sql, OWNER_ONLY))["notes select"]).toBe("UNKNOWN incomplete-schema");
  });

  test("a computed field is served from the extra search path alone", async () => {
    const field = `${lookup("tags", "id int")} create schema fields; grant usage on schema fields to authenticated;
      create function fields.note(tags) returns text language sql ${DEFINER} ${BODY};`;
    expect(await verdict(field)).toBe("ISOLATED");
    expect(await verdict(field, { extraSearchPath: ["fields"] })).toBe("VULNERABLE");
  });

  test("an extension that runs SQL is named, with the way to move it", async () => {
    const { findings, results } = await analyse(`${GUARDED} create extension dblink;`, OWNER_ONLY);
    expect(results.map((cell) => cell.verdict)).not.toContain("ISOLATED");
    expect(findings.find(({ rule }) => rule === "exposed-extension")?.fix).toContain("set schema extensions");
  });
});

describe("the server's version", () => {
  const BRANCH = `do $$ begin
    if current_setting('server_version_num')::int >= 160000 then create view every with (security_invoker) as select * from notes;
    else create view every as select * from notes; end if; end $$;`;

  test("decides a branch that asks through a view", async () => {
    const sql = `create view extensions.server as select current_setting('server_version_num')::int as number;
      do $$ begin if (select number from extensions.server) < 160000 then create view every as table notes; end if; end $$;`;
    expect(await verdict(sql, { postgresVersion: "15" })).toBe("VULNERABLE");
  });

  test("decides a migration's branch, and with none known the versions that leak are named", async () => {
    expect(await verdict(BRANCH, { postgresVersion: "15" })).toBe("VULNERABLE");
    expect(await verdict(BRANCH, { postgresVersion: "17" })).toBe("ISOLATED");
    const { results } = await analyse(GUARDED + BRANCH, OWNER_ONLY);
    expect(results[0]).toMatchObject({
      verdict: "UNKNOWN",
      detail: expect.stringContaining("leaks on PostgreSQL 15."),
    });
  });

  test("is not asked for by SQL that an INSERT only stores", async () => {
    const insert = (value) => `create table scripts (body text); insert into scripts values (${value});`;
    const groupsAfter = async (value) => (await load(insert(value))).versionGroups.length;
    expect(await groupsAfter("$$ select version() $$")).toBe(1);
    expect(await groupsAfter("version()")).toBeGreaterThan(1);
  });

  test("withholds proofs where a migration would get the sandbox's own", async () => {
    const asks = `do $$ begin if (select setting::int from pg_settings where name = 'server_version_num') < 160000
      then alter table notes disable row level security; end if; end $$;`;
    const { results } = await analyse(GUARDED + asks, OWNER_ONLY, { postgresVersion: "15" });
    expect(results[0]).toMatchObject({ verdict: "UNKNOWN", reason: "incomplete-schema" });
  });

  test("decides whether a later INHERIT counts", async () => {
    const roles = `create role staff; create role people noinherit; grant staff to people; grant people to authenticated;
      alter role people inherit; create policy staff on notes for select to staff using (true);`;
    expect(await verdict(roles, { postgresVersion: "15" })).toBe("VULNERABLE");
    expect(await verdict(roles, { postgresVersion: "17" })).toBe("ISOLATED");
  });

  test("decides whether an upsert ignores a view's filter", async () => {
    const view = `create view mine as select * from notes where ${OWN} with check option;`;
    expect(await verdict(view, { postgresVersion: "17.10" }, "notes update")).toMatch(/^UNKNOWN/);
    expect(await verdict(view, { postgresVersion: "17.12" }, "notes update")).toBe("ISOLATED");
  });

  test("decides the role of an AFTER trigger that a cascade fires", async () => {
    const guard = `${table("folders", "id int primary key")} create policy anyone on folders using (true);
      alter table notes add folder int references folders on delete cascade;
      create function guard() returns trigger language plpgsql as $$ begin
        if current_user = 'postgres' then raise exception 'not empty'; end if; return null; end $$;
      create trigger guard after delete on notes for each row execute function guard();`;
    const intent = `${OWNER_ONLY}[folders]\nall = nobody`;
    const on = async (postgresVersion) => (await check(GUARDED + guard, intent, { postgresVersion }))["notes delete"];
    expect(await on("17")).toMatch(/^UNKNOWN/);
    expect(await on("18")).toBe("ISOLATED");
  });

  test("decides whether DROP NOT NULL reaches a child's own constraint", async () => {
    const sql = `${table("drafts", "user_id uuid not null")} alter table notes inherit drafts;
      alter table drafts alter user_id drop not null; create policy unowned on notes for select using (user_id is null);`;
    const on17 = await analyse(GUARDED + sql, OWNER_ONLY, { postgresVersion: "17" });
    expect(verdictsOf(on17)["notes select"]).toBe("UNKNOWN incomplete-schema");
    expect(await verdict(sql, { postgresVersion: "18" })).toBe("ISOLATED");
  });

  test("may make NEW in RETURNING a trigger's own row", async () => {
    const sql = `${table("ticks", "body text")} ${lookup("feed", "body text")}
      create function tick() returns trigger language plpgsql ${DEFINER} as $$ declare said text; begin
        insert into ticks default values returning new.body into said;
        insert into feed values (said); return null; end $$;
      create trigger tick after insert on notes for each row execute function tick();`;
    expect(await verdict(sql, { postgresVersion: "17" })).toMatch(/^UNKNOWN/);
  });

  test("is named in an error that only later versions raise", async () => {
    const { diagnostics } = await analyse(`${GUARDED} create unlogged table log (at int) partition by range (at);`);
    expect(diagnostics.map(({ message }) => message).join()).toContain("versions before 18");
  });

  test("is named where an index's function needs the search path, and not for a misspelt function", async () => {
    const { diagnostics } =
      await analyse(`${GUARDED} create function fold(t text) returns text language sql immutable return lower(t);
      create function folded(t text) returns text language sql immutable as 'select fold(t)';
      create index on notes (folded(body));
      create index on notes (foldd(body));`);
    const errors = diagnostics.map(({ message }) => message).filter((message) => message.includes("does not exist"));
    expect(errors.map((message) => message.includes("versions before 17"))).toEqual([true, false]);
  });
});

describe("an HTTP request", () => {
  const noticeOn = async (sql: string) =>
    (await analyse(`create extension pg_net; ${GUARDED} ${sql}`, OWNER_ONLY)).findings.find(
      ({ rule }) => rule === "outbound-request",
    )?.detail;
  const calling = (request: string) =>
    `create function ping(target text) returns void language plpgsql as $$ declare url text := target; begin perform ${request}; end $$;`;

  test("gets a notice where a caller steers it", async () => {
    expect(await noticeOn(calling("net.http_get(url)"))).toContain("callers choose the address");
    expect(await noticeOn(calling("net.http_get('https://example.com/' || url)"))).not.toContain("choose the address");
    expect(await noticeOn(calling("net.http_get('https://example.com/ping')"))).toBeUndefined();
  });

  test("gets a notice where it carries a row, if a caller can cause it", async () => {
    const hook = (on: string) => `${table("log", "line text")}
      create function tell() returns trigger language plpgsql as $$ begin
        perform net.http_post('https://example.com/hook', to_jsonb(new)); return null; end $$;
      create trigger tell after insert on ${on} for each row execute function tell();`;
    expect(await noticeOn(hook("notes"))).toContain("it carries data");
    expect(await noticeOn(hook("log"))).toBeUndefined();
  });

  const KEYED = `headers := '{"Authorization": "Bearer key"}'`;
  const FILES = "create policy own on storage.objects to authenticated using (owner = auth.uid());";
  const undecidedBy = (request: string, intent = OWNER_ONLY) => undecidedIn(calling(request), intent);
  const undecidedIn = async (code: string, intent = OWNER_ONLY) => {
    const sql = `create extension pg_net; create extension http with schema extensions; ${GUARDED} ${FILES}`;
    const { results } = await analyse(sql + code, intent);
    return results.filter(({ verdict }) => verdict !== "ISOLATED").map(({ table, command }) => `${table} ${command}`);
  };
  const REMOVE = `net.http_delete('https://p.supabase.co/storage/v1/object/docs/' || url, ${KEYED})`;

  test.each([
    [REMOVE, ["storage.objects delete"]],
    [
      `extensions.http(('DELETE', 'https://p.supabase.co/storage/v1/object/' || url,
        array[extensions.http_header('authorization', 'Bearer key')], null, null)::extensions.http_request)`,
      ["storage.objects delete"],
    ],
    [`net.http_get('https://p.supabase.co/rest/v1/' || url, ${KEYED})`, ["public.notes select"]],
    [`net.http_delete('https://p.supabase.co/rest/v1/notes?id=eq.' || url, ${KEYED})`, ["public.notes delete"]],
    [`net.http_delete('https://p.supabase.co/rest/v1/logs?id=eq.' || url, ${KEYED})`, []],
    [`net.http_delete('https://p.supabase.co/storage/v1/object/docs/' || auth.uid(), ${KEYED})`, []],
    ["net.http_delete('https://p.supabase.co/storage/v1/object/docs/' || url)", []],
    [`net.http_post('https://p.supabase.co/functions/v1/' || url, ${KEYED})`, []],
  ])("to the project's own API withholds the proofs of what a caller may aim it at: %s", async (request, cells) => {
    expect(await undecidedBy(request)).toEqual(cells);
  });

  const definer = (signature: string, body: string): string =>
    `create function ${signature} language plpgsql security definer set search_path = public as $$ begin ${body}; end $$;`;
  const FOLDER = "'https://p.supabase.co/storage/v1/object/docs/'";
  const PATHS = `${table("paths", "user_id uuid not null, path text")} create policy own on paths using (user_id = auth.uid());`;
  const onDelete = (request: string): string =>
    `${PATHS} ${definer("clean() returns trigger", `perform ${request}; return old`)}
    create trigger clean after delete on paths for each row execute function clean();`;

  test.each([
    ["a trigger's old row", onDelete(`net.http_delete(${FOLDER} || old.path, ${KEYED})`), ["storage.objects delete"]],
    [
      "a column that callers write",
      PATHS + definer("purge() returns void", `perform net.http_delete(${FOLDER} || path, ${KEYED}) from paths`),
      ["storage.objects delete"],
    ],
    [
      "the body",
      calling(`net.http_delete(${FOLDER}, ${KEYED}, body := jsonb_build_object('prefixes', url))`),
      ["storage.objects delete"],
    ],
    [
      "an argument, with the key from a helper",
      definer("keyed() returns jsonb", `return '{"Authorization": "Bearer key"}'`) +
        calling(`net.http_delete(${FOLDER} || url, headers := keyed())`),
      ["storage.objects delete"],
    ],
    [
      "an argument, with the request in a helper",
      `create schema private; ${definer("private.send(path text) returns void", `perform net.http_delete('https://p.supabase.co' || path, ${KEYED})`)}
      ${calling("private.send('/storage/v1/object/docs/' || url)")}`,
      ["storage.objects delete"],
    ],
    [
      "a row, in a public link that goes to an edge function",
      onDelete(`net.http_post('https://p.supabase.co/functions/v1/scan', ${KEYED},
        body := to_jsonb('https://p.supabase.co/storage/v1/object/public/docs/' || old.path))`),
      [],
    ],
  ])("for a file that is named by %s", async (_, code, cells) => {
    expect(await undecidedIn(code)).toEqual(cells);
  });

  test("that deletes any account withholds the proofs of what cascades from it, unless strangers are turned away", async () => {
    const cascading = "alter table notes add foreign key (user_id) references auth.users on delete cascade;";
    const closing = (guard: string): string =>
      definer(
        "close(who uuid) returns void",
        `${guard} perform net.http_delete('https://p.supabase.co/auth/v1/admin/users/' || who, ${KEYED})`,
      );
    expect(await undecidedIn(cascading + closing(""))).toEqual(["public.notes delete"]);
    expect(
      await undecidedIn(cascading + closing("if who is distinct from auth.uid() then raise 'no'; end if;")),
    ).toEqual([]);
  });

  test("from a trusted function withholds no proof", async () => {
    expect(await undecidedBy(REMOVE, `${OWNER_ONLY}[@trusted]\nfunctions = ping\n`)).toEqual([]);
  });
});

describe("the owner of a table, on plain Postgres", () => {
  const INVOICES = `${table("invoices", "id int primary key, tenant_id text not null")}
    create policy own on invoices using (tenant_id = current_setting('app.tenant_id', true));`;
  const select = async (sql: string, intent?: string) => (await check(INVOICES + sql, intent))["invoices select"];

  test("is asked about where the app has no role of its own, and the answer settles it", async () => {
    const { questions } = await analyse(INVOICES);
    expect(questions.map(({ detail }) => detail)).toEqual([expect.stringContaining("FORCE")]);
    expect(await select("", questions[0].answers.yes)).toBe("ISOLATED");
    expect(await select("", questions[0].answers.no)).toBe("VULNERABLE");
  });

  test.each([
    "create role app login; alter table invoices owner to app; create role support; grant all on invoices to support;",
    `create role keeper; alter table invoices owner to keeper;
      create role app login noinherit in role keeper; grant all on invoices to app;`,
    "create role worker; create table jobs (id int); grant all on jobs to worker;",
    `create role web; grant all on invoices to web; create role keeper; create role app in role keeper;
      alter table invoices owner to keeper; alter policy own on invoices to app, web;`,
  ])("is asked about beside another role: %s", async (sql) => {
    expect(await select(sql)).toBe("UNKNOWN needs-intent");
  });

  test.each([
    "alter table invoices force row level security;",
    "create role app; grant select, insert on invoices to app;",
  ])("is not, after %s", async (sql) => {
    expect(await select(sql)).toBe("ISOLATED");
  });
});
