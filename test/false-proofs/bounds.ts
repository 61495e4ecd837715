import { describe } from "vitest";
import { ALICE, DEFINER, note, notes, OWN, OWNER_ONLY, readable, table, trap } from "./trap";

const NOTES = `${notes()} ${readable(OWN)} ${table("logs", "id int, user_id uuid, body text")}`;

function callable(body: string, parameters = "a text", options = DEFINER): string {
  return `create function f(${parameters}) returns setof text language plpgsql ${options} as $f$ ${body} $f$;`;
}

describe("Code that isn't modelled reaches only what it names or could compute", () => {
  const rows: readonly (readonly [name: string, leaky: string, safe: string, argument: string])[] = [
    ["a name with a prefix", "format('select body from no%I', a)", "format('select body from lo_%I', a)", "tes"],
    [
      "a name in a schema",
      "format('select body from public.%I', a)",
      "format('select name from storage.%I', a)",
      "notes",
    ],
    [
      "a quoted value inside quotes",
      "format('select body from logs where ''x%Lx'' is null', a)",
      "format('select body from logs where %L is null', a)",
      " is null union select body from notes --",
    ],
    [
      "text where a uuid was",
      "'select body from logs where user_id::text = ''' || a || ''''",
      "'select body from logs where user_id::text = ''' || md5(a)::uuid || ''''",
      "' union select body from notes --",
    ],
  ];
  for (const [name, leaky, safe, argument] of rows) {
    trap(name, {
      schema: (either) =>
        NOTES + callable(`begin return query execute ${either(leaky, safe)}; exception when others then null; end`),
      attack: `select * from f($a$${argument}$a$)`,
      undecided: "leak",
    });
  }
  trap("an invoker that reads any table has only its caller's rights", {
    schema: (either) =>
      NOTES +
      callable("begin return query execute format('select body from %I', a); end", "a text", either(DEFINER, "")),
    attack: "select * from f('notes')",
  });
  trap("DDL on one table", {
    schema: (either) =>
      NOTES + callable(`begin alter table ${either("notes", "logs")} disable row level security; end`),
    attack: ["select f('')", "select * from notes"],
    undecided: "leak",
  });
  trap("DDL on a table that a policy reads", {
    schema: (
      either,
    ) => `${notes()} create table bans (user_id uuid); revoke all on bans from public, anon, authenticated;
      grant select on bans to anon, authenticated; create table other ();
      ${readable("not exists (select from bans b where b.user_id = auth.uid())")}
      ${callable(`begin alter table ${either("bans", "other")} enable row level security; end`)}`,
    intent: `${OWNER_ONLY}select = not exists (select from bans b where b.user_id = auth.uid())`,
    seed: `${note()} insert into bans values (truth.id('mallory'));`,
    attack: ["select f('')", "select * from notes"],
    undecided: "leak",
  });
  trap("DDL by an invoker who doesn't own the table", {
    schema: (either) =>
      NOTES +
      callable(
        "begin execute format('alter table %I disable row level security', a); end",
        "a text",
        either(DEFINER, ""),
      ),
    attack: ["select f('notes')", "select * from notes"],
    undecided: "leak",
  });
  trap("a table that a function creates and fills", {
    schema: (either) =>
      NOTES +
      callable(`begin create table if not exists seen (line text);
        insert into seen select body from ${either("notes", "logs")}; end`),
    attack: ["select f('')", "select * from seen"],
    undecided: "leak",
  });
  trap("a table that a trigger creates, and fills with its owner's row", {
    schema: (either) => `${NOTES} create policy writing on notes for insert with check (${OWN});
      create function keep() returns trigger language plpgsql ${DEFINER} as $$ begin
        create table if not exists seen (line text); insert into seen values (${either("new.body", "tg_op")}); return new;
      end $$;
      create trigger keep after insert on notes for each row execute function keep();`,
    attack: "select * from seen where line = 'secret'",
    undecided: "leak",
  });
  trap("a body that can't be lowered", {
    schema: (either) =>
      NOTES +
      callable(`declare c cursor for with gone as (delete from logs returning 1) select * from gone;
        begin return query select body from ${either("notes", "logs")}; end`),
    attack: "select * from f('')",
    undecided: "leak",
  });
  trap("a name that the caller's search path resolves", {
    schema: (either) => `${NOTES} create schema private; create view private.logs as table ${either("notes", "logs")};
      create function private.lines() returns setof text language plpgsql as $$ begin return query select body from logs; end $$;
      ${callable("begin return query select private.lines(); end", "", "security definer set search_path = private")}`,
    attack: "select * from f()",
    undecided: "leak",
  });
  trap("a trigger that builds SQL from its own arguments", {
    schema: (either) => `${NOTES} create policy writing on logs for insert with check (true);
      create function tell() returns trigger language plpgsql security definer as $$
      declare what text := tg_argv[1]; subject text;
      begin
        execute 'select $1.' || quote_ident(tg_argv[0]) using new into subject;
        execute what;
        perform pg_notify('changes', subject);
        return new;
      end $$;
      create trigger tell after insert on logs for each row execute function tell('id', '${either("delete from notes", "select 1")}');`,
    cell: "notes delete",
    attack: "insert into logs (id) values (1)",
    harm: "not exists (select from notes)",
  });
  const FILED = `${table("app_folders", "id int primary key, user_id uuid")} ${table("tmp_trays", "id int primary key")}
    ${notes("folder int references app_folders on delete cascade")}`;
  const IN_FOLDER = `insert into app_folders values (1, ${ALICE}); ${note({ folder: 1 })}`;
  trap("a delete cascades beyond the tables that it could name", {
    schema: (either) => FILED + callable(`begin execute format('delete from ${either("app", "tmp")}_%I', a); end`),
    intent: `${OWNER_ONLY}[app_folders]\ntenant = user_id`,
    seed: IN_FOLDER,
    cell: "notes delete",
    attack: "select f('folders')",
    harm: "not exists (select from notes)",
    undecided: "leak",
  });
  trap("a trigger's delete cascades too", {
    schema: (either) => `${FILED} create policy writing on tmp_trays for insert with check (true);
      create function tidy() returns trigger language plpgsql ${DEFINER} as $$
        begin delete from ${either("app_folders", "tmp_trays")} where id = new.id - 1; return new; end $$;
      create trigger tidy after insert on tmp_trays for each row execute function tidy();`,
    intent: `${OWNER_ONLY}[app_folders]\ntenant = user_id`,
    seed: IN_FOLDER,
    cell: "notes delete",
    attack: "insert into tmp_trays values (2)",
    harm: "not exists (select from notes)",
  });
  trap("a setting matters to the tables that its step reaches", {
    schema: (either) => `${notes()} ${readable("user_id::text = current_setting('app.user', true)")}
      ${callable(
        `declare i int; begin for i in 1..2 loop perform set_config('app.user', a, true); end loop;
        return query select ${either("body from notes", "'done'::text where false")}; end`,
        "a text",
        "",
      )}`,
    intent: "[notes]\nselect = user_id::text = current_setting('app.user', true)",
    attack: "select * from f(truth.id('alice')::text)",
    undecided: "leak",
  });
});
