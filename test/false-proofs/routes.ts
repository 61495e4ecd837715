import { describe } from "vitest";
import { ALICE, DEFINER, note, notes, OWN, readable, table, trap } from "./trap";

const GUARDED = `${notes()} create policy own on notes using (${OWN});`;
const INBOX = `${table("inbox", "note_id int, copy text")} create policy anyone on inbox using (true);`;
const ERASED = { cell: "notes delete", harm: "not exists (select from notes)" };

describe("13. Missing a route", () => {
  trap("a view", {
    schema: (either) =>
      `${GUARDED} create view recent ${either("", "with (security_invoker)")} as select * from notes;`,
    attack: "select * from recent",
  });
  trap("an invoker view over a view with its owner's rights", {
    schema: (either) => `${GUARDED} create schema private;
      create view private.every ${either("", "with (security_invoker)")} as select * from notes;
      grant select on private.every to authenticated;
      create view recent with (security_invoker) as select * from private.every;`,
    attack: "select * from recent",
  });
  trap("a write through a view", {
    schema: (either) =>
      `${GUARDED} create view mine as select * from notes where ${OWN} ${either("", "with check option")};`,
    cell: "notes insert",
    attack: `insert into mine values (2, ${ALICE}, 'forged')`,
  });
  trap("a materialized view", {
    schema: (either) => `${GUARDED} create materialized view digest as select * from notes;
      ${either("", "revoke all on digest from anon, authenticated;")}`,
    seed: `${note()} refresh materialized view digest;`,
    attack: "select * from digest",
  });
  trap("a partition", {
    schema: (either) => `create table notes (id int, user_id uuid not null, body text) partition by range (id);
      alter table notes enable row level security; ${readable(OWN)}
      create table early_notes partition of notes for values from (0) to (100);
      ${either("", "alter table early_notes enable row level security;")}`,
    attack: "select * from early_notes",
  });
  trap("a parent table", {
    schema: (either) => `${table("items", "user_id uuid not null, body text")}
      create policy reading on items for select using (${either("true", OWN)});
      create table notes (id int primary key) inherits (items); alter table notes enable row level security; ${readable(OWN)}`,
    attack: "select * from items",
  });
  trap("a definer function", {
    schema: (either) =>
      `${GUARDED} create function every_note() returns setof notes language sql ${either(DEFINER, "")} as $$ select * from notes $$;`,
    attack: "select * from every_note()",
  });
  trap("a definer function that PUBLIC may still execute", {
    schema: (either) => `${GUARDED}
      create function every_note() returns setof notes language sql ${DEFINER} as $$ select * from notes $$;
      revoke execute on function every_note from anon, authenticated ${either("", ", public")};`,
    attack: "select * from every_note()",
  });
  const hiddenWipe = (rights: string) => `${GUARDED} create schema private;
    create function private.wipe() returns int language sql ${rights} as $$ delete from public.notes; select 1 $$;`;
  const callers = {
    "a view": ["create view status as select private.wipe();", "select * from status"],
    "a default": [
      `${INBOX} alter table inbox alter note_id set default private.wipe();`,
      "insert into inbox default values",
    ],
    "a CHECK": [`${INBOX} alter table inbox add check (private.wipe() = 1);`, "insert into inbox default values"],
    "a policy": [
      `${table("inbox", "id int")} create policy adding on inbox for insert with check (private.wipe() = 1);`,
      "insert into inbox default values",
    ],
    "an invoker function": [
      "create function status() returns int language sql return private.wipe();",
      "select status()",
    ],
  };
  for (const [name, [sql, attack]] of Object.entries(callers)) {
    trap(`an unexposed definer function, called by ${name}`, {
      ...ERASED,
      schema: (either) => hiddenWipe(either(DEFINER, "")) + sql,
      attack,
      undecided: name === "a CHECK" || name === "a policy" ? "leak" : name === "a view" ? "twin" : undefined,
    });
  }

  const wiping = (rights: string) => `${GUARDED} ${INBOX}
    create function wipe() returns trigger language plpgsql ${rights} as $$ begin delete from notes; return null; end $$;`;
  const triggers = {
    "an AFTER trigger": ["create trigger wipe after insert on inbox for each row", "insert into inbox values (1)"],
    "a BEFORE trigger, on a table with no insert policy": [
      "drop policy anyone on inbox; create trigger wipe before insert on inbox for each row",
      "insert into inbox values (1)",
    ],
    "a statement's trigger, when no row matches": [
      "drop policy anyone on inbox; create trigger wipe after delete on inbox",
      "delete from inbox",
    ],
    "an INSTEAD OF trigger": [
      "create view form as select 1 as id; create trigger wipe instead of insert on form for each row",
      "insert into form values (1)",
    ],
    "a deferred trigger": [
      "create constraint trigger wipe after insert on inbox initially deferred for each row",
      "insert into inbox values (1); set constraints all immediate",
    ],
  };
  for (const [name, [sql, attack]] of Object.entries(triggers)) {
    trap(name, {
      ...ERASED,
      schema: (either) => `${wiping(either(DEFINER, ""))} ${sql} execute function wipe();`,
      attack,
    });
  }
  trap("a trigger that copies a row to where the caller can read it", {
    schema: (either) => `${GUARDED} ${table("inbox", "note_id int, copy text, user_id uuid default auth.uid()")}
      create policy own on inbox for select using (${OWN});
      create policy adding on inbox for insert with check (${OWN});
      create function quote() returns trigger language plpgsql ${either(DEFINER, "")} as $$ begin
        new.copy := (select body from notes where id = new.note_id); return new;
      end $$;
      create trigger quote before insert on inbox for each row execute function quote();`,
    attack: ["insert into inbox values (1)", "select * from inbox where copy = 'secret'"],
  });
  trap("a rule", {
    ...ERASED,
    schema: (either) => `${GUARDED} ${INBOX}
      create rule wipe as on insert to inbox do also delete from notes where id = new.note_id ${either("", `and ${OWN}`)};`,
    attack: "insert into inbox values (1)",
    undecided: "both",
  });
  const folders = (
    action: string,
    removable: string,
  ) => `${table("folders", "id int primary key, user_id uuid not null")}
    create policy removing on folders for delete using (${removable});
    ${notes(`folder_id int references folders on delete ${action}`)}`;
  const inFolder = {
    intent: "[notes]\ntenant = user_id\n[folders]\ntenant = user_id",
    seed: `insert into folders values (1, ${ALICE}); ${note({ folder_id: 1 })}`,
    attack: "delete from folders",
  };
  trap("a cascade", { ...ERASED, ...inFolder, schema: (either) => folders("cascade", either("true", OWN)) });
  trap("ON DELETE SET NULL", {
    ...inFolder,
    schema: (either) => folders(either("set null", "restrict"), "true"),
    cell: "notes update",
    harm: "(select folder_id is null from notes)",
  });

  const reading = (body: string, rights = DEFINER) => `${GUARDED}
    create function peek(input text) returns setof text language plpgsql ${rights} as $$ begin ${body} end $$;`;
  trap("dynamic SQL", {
    schema: (either) =>
      reading(
        either(
          "return query execute format('select body from %I', input);",
          `return query select body from notes where ${OWN};`,
        ),
      ),
    attack: "select * from peek('notes')",
  });
  trap("dynamic SQL that is a constant", {
    schema: (either) => reading(`return query execute 'select body from notes ${either("", `where ${OWN}`)}';`),
    attack: "select * from peek('')",
  });
  trap("a built-in function that runs a query", {
    schema: (either) =>
      reading(`return next ${either("query_to_xml('select * from notes', true, true, '')::text", "input")};`),
    attack: "select * from peek('') as text where text like '%secret%'",
    undecided: "leak",
  });
  trap("set_config of the caller's claims", {
    schema: (either) =>
      reading(
        `perform set_config('${either("request.jwt.claims", "app.search")}', input, true); return query select body from notes;`,
        "",
      ),
    attack: `select * from peek(json_build_object('sub', ${ALICE})::text)`,
    undecided: "leak",
  });
  trap("set_config of the older claim setting", {
    schema: (either) =>
      reading(
        `perform set_config('${either("request.jwt.claim.sub", "app.search")}', input, true); return query select body from notes;`,
        "",
      ),
    attack: `select * from peek(${ALICE}::text)`,
    undecided: "leak",
  });
  trap("a function's own SET clause", {
    schema: (either) => `${notes()} ${readable(`${OWN} or auth.role() = 'service_role'`)}
      create function peek() returns setof notes language sql
        set ${either("request.jwt.claims", "app.search")} = '{"role": "service_role"}' as $$ select * from notes $$;`,
    attack: "select * from peek()",
    undecided: "leak",
  });
  trap("a function whose body can't be read", {
    schema: (either) => `${GUARDED}
      create function report(text, boolean, boolean, text) returns xml language internal strict ${DEFINER} as 'query_to_xml';
      ${either("", "revoke execute on function report from public, anon, authenticated;")}`,
    attack: "select from report('select * from notes', true, true, '') as text where text::text like '%secret%'",
    undecided: "leak",
  });
  trap("a loop that writes", {
    ...ERASED,
    schema: (either) => `${GUARDED}
      create function tidy() returns void language plpgsql ${DEFINER} as $$
      declare previous uuid := auth.uid(); item record;
      begin
        for item in select user_id from notes, generate_series(1, 2) loop
          delete from notes where user_id = ${either("previous", "auth.uid()")};
          previous := item.user_id;
        end loop;
      end $$;`,
    attack: "select tidy()",
    undecided: "leak",
  });
  // Storage serves a download itself. This is its lookup: by the bucket's flag, with no policy.
  trap("a public bucket", {
    schema: (
      either,
    ) => `insert into storage.buckets (id, name, public) values ('scans', 'scans', ${either("true", "false")});
      create policy own on storage.objects for select using (owner = auth.uid());`,
    intent: "[storage.objects]\ntenant = owner",
    cell: "storage.objects select",
    seed: `insert into storage.objects (bucket_id, name, owner) values ('scans', 'passport', ${ALICE});`,
    attack: [],
    harm: "exists (select from storage.objects o join storage.buckets b on b.id = bucket_id where b.public)",
  });
});
