/** Copies of a row that others can read: whoever makes them, and however they are read. */
import { describe, expect, test } from "vitest";
import { analyse, findingOn } from "../support/engine";
import {
  ALICE,
  DEFINER,
  type Either,
  failsWithSecret,
  lookup,
  MALLORY,
  note,
  notes,
  OWN,
  OWNER_ONLY,
  plpgsql,
  sentBy,
  sibling,
  sqlFunction,
  table,
  trap,
} from "./trap";

const GUARDED = `${notes("likes int")} create policy own on notes to authenticated using (${OWN});`;
const ALICE_WRITES = `select truth.run('alice', $$insert into notes values (1, ${ALICE}, 'secret', 3)$$);`;

function onWrite(statements: string, event = "after insert or update", on = "notes"): string {
  return `create function ${on.replace(".", "_")}_written() returns trigger language plpgsql ${DEFINER} as $$ begin ${statements}; return new; end $$;
    create trigger written ${event} on ${on} for each row execute function ${on.replace(".", "_")}_written();`;
}

function feed(using: string, name = "feed"): string {
  return `${table(name, "user_id uuid, body text")} create policy reading on ${name} for select using (${using});`;
}

describe("A copy by the owner's own write", () => {
  const copied = { seed: ALICE_WRITES, attack: "select * from feed where body like '%sec%'" };
  const COPY = "insert into feed values (new.user_id, new.body)";
  trap("on insert", {
    ...copied,
    schema: (either) => GUARDED + feed(either("true", OWN)) + onWrite(COPY, "after insert"),
  });
  trap("of a part of the text", {
    ...copied,
    schema: (either) =>
      GUARDED +
      feed("true") +
      onWrite(`insert into feed values (null, ${either("left(new.body, 3)", "'a note: ' || new.id")})`),
  });
  trap("on delete", {
    ...copied,
    schema: (either) =>
      GUARDED + feed(either("true", OWN)) + onWrite("insert into feed values (old.user_id, old.body)", "after delete"),
    seed: `${note()} select truth.run('alice', 'delete from notes');`,
  });
  trap("by a function that only the owner can use", {
    ...copied,
    schema: (
      either,
    ) => `${GUARDED} ${feed(either("true", OWN))} create function archive() returns void language sql ${DEFINER}
      as $$ insert into feed select user_id, body from notes where ${OWN} $$;`,
    seed: `${note()} select truth.run('alice', 'select archive()');`,
  });
  trap("by a rule", {
    ...copied,
    schema: (either) =>
      `${GUARDED} ${feed(either("true", OWN))} create rule copy as on delete to notes do also insert into feed values (old.user_id, old.body);`,
    seed: `${note()} select truth.run('alice', 'delete from notes');`,
  });
  for (const command of ["insert", "update"])
    trap(`by a rule on ${command}, of the value that is sent`, {
      ...copied,
      schema: (either) =>
        `${GUARDED} ${feed(either("true", OWN))} create rule copy as on ${command} to notes do also insert into feed values (new.user_id, new.body);`,
      seed: `${ALICE_WRITES} select truth.run('alice', $$update notes set body = 'second'$$);`,
      // The proof would need the update's own check on the row for which the rule fires.
      undecided: command === "update" ? "twin" : undefined,
    });
  trap("that a second trigger copies again", {
    ...copied,
    schema: (either) =>
      GUARDED +
      feed("false", "outbox") +
      feed(either("true", OWN)) +
      onWrite("insert into outbox values (new.user_id, new.body)") +
      onWrite(COPY, "after insert", "outbox"),
  });
  trap("that a view shows", {
    ...copied,
    schema: (
      either,
    ) => `${GUARDED} ${feed("false", "audit")} ${onWrite("insert into audit values (new.user_id, new.body)")}
      create view feed as select * from audit ${either("", `where ${OWN}`)}; revoke all on feed from anon, authenticated; grant select on feed to authenticated;`,
  });
  trap("at sign-up", {
    schema: (either) =>
      feed("true") +
      table("notes", "id int primary key, user_id uuid not null, body text") +
      onWrite("insert into notes values (1, new.id, new.email)", "after insert", "auth.users") +
      onWrite(`insert into feed values (null, ${either("new.body", "'someone joined'")})`),
    seed: `insert into auth.users (id, email) values (${ALICE}, 'secret@example.com');`,
    attack: copied.attack,
  });
  trap("a running total is a sum, and no copy", {
    schema: (either) =>
      GUARDED + lookup("totals", "likes int") + onWrite(`update totals set likes = ${either("", "likes +")} new.likes`),
    seed: `insert into totals values (10); ${ALICE_WRITES}`,
    attack: "select * from totals where likes = 3",
  });
});

describe("A copy within one row", () => {
  const PROFILES = `${notes("bio text")} create policy own on notes using (${OWN}); create view bios as select id, bio from notes;
    revoke all on bios from anon, authenticated; grant select on bios to anon, authenticated;`;
  const shared = {
    intent: `${OWNER_ONLY}visible = id, bio to public\n`,
    attack: "select * from bios where bio = 'secret'",
  };
  trap("by the owner's write", {
    ...shared,
    schema: (either) =>
      PROFILES + onWrite(`new.bio := coalesce(new.bio, ${either("new.body", "'none'")})`, "before insert"),
    seed: `select truth.run('alice', $$insert into notes values (1, ${ALICE}, 'secret')$$);`,
  });
  trap("by the attacker's call", {
    ...shared,
    schema: (either) => `${PROFILES} create function reset_bio(wanted int) returns void language sql ${DEFINER}
      as $$ update notes set bio = ${either("body", "upper(bio)")} where id = wanted $$;`,
    attack: ["select reset_bio(1)", shared.attack],
  });
});

describe("A copy by the attacker", () => {
  const take = (either: Either, statement: string): string => `create function take(wanted int, other uuid) returns void
    language sql ${DEFINER} as $$ ${statement} from notes n where n.id = wanted ${either("", `and n.${OWN}`)} $$;`;
  const TAKE = "select take(1, truth.id('bob'))";
  trap("to a second account", {
    schema: (either) =>
      `${GUARDED} ${feed(OWN)} ${take(either, "insert into feed select nullif(other, auth.uid()), body")}`,
    attack: TAKE,
    harm: "truth.run('bob', 'select * from feed') > 0",
  });
  trap("of what a hidden key matches, to a second account", {
    schema: (either) => `${GUARDED} ${feed(OWN)} ${lookup("ranks", "likes int primary key, name text not null")}
      ${take(either, "insert into feed select nullif(other, auth.uid()), (select name from ranks r where r.likes = n.likes)")}`,
    seed: `${note({ likes: 3 })} insert into ranks values (3, 'popular');`,
    attack: TAKE,
    harm: "truth.run('bob', 'select * from feed') > 0",
  });
  for (const column of ["raw_user_meta_data", "raw_app_meta_data"])
    trap(`into their own ${column}`, {
      schema: (
        either,
      ) => `${GUARDED} create function take(wanted int, other uuid) returns void language sql ${DEFINER} as $$
        update auth.users set ${column} = jsonb_build_object('last', (select body from notes where id = wanted ${either("", `and ${OWN}`)}))
        where id = auth.uid() $$;`,
      seed: `${note()} insert into auth.users (id) values (${MALLORY});`,
      attack: TAKE,
      harm: `exists (select from auth.users where ${column} ->> 'last' = 'secret')`,
    });
  const DRAFTS = `${table("drafts", "user_id uuid, body text, stage int not null default 0")} create policy reading on drafts for select using (stage = 2);`;
  const advance = (
    name: string,
    from: number,
  ): string => `create function ${name}() returns void language sql ${DEFINER}
    as $$ update drafts set stage = ${from + 1} where stage = ${from} and ${OWN} $$;`;
  trap("to a draft that two more steps publish", {
    schema: (either) =>
      GUARDED +
      DRAFTS +
      advance("submit", 0) +
      advance("publish", 1) +
      take(either, "insert into drafts select auth.uid(), body"),
    attack: [TAKE, "select submit()", "select publish()", "select * from drafts"],
  });
  trap("to a table from which another function copies it on", {
    schema: (
      either,
    ) => `${GUARDED} ${feed("false", "clipboard")} ${feed(OWN)} ${take(either, "insert into clipboard select auth.uid(), body")}
      create function paste() returns void language sql ${DEFINER} as $$ insert into feed select * from clipboard where ${OWN} $$;`,
    attack: [TAKE, "select paste()", "select * from feed"],
  });
  trap("to a row that becomes readable after a while", {
    schema: (either) => `${GUARDED} ${table("drafts", "user_id uuid, body text, due timestamptz")}
      create policy reading on drafts for select using (due < now() ${either("", `and ${OWN}`)});
      ${onWrite("insert into drafts values (new.user_id, new.body, now() + interval '1 day')")}`,
    seed: `${ALICE_WRITES} update drafts set due = due - interval '2 days';`,
    attack: "select * from drafts",
    undecided: "leak",
  });
});

describe("A broadcast", () => {
  const topics = (using: string): string =>
    `create policy joining on realtime.messages for select to authenticated using (${using});`;
  /** Realtime sets the topic that a client joins, and asks the policies about a message on it. */
  const joined = {
    seed: `${ALICE_WRITES} select set_config('realtime.topic', (select topic from realtime.messages), true);`,
    attack: "select * from realtime.messages where payload::text like '%secret%'",
  };
  const send = (topic: string, isPrivate = "true"): string =>
    onWrite(`perform realtime.send(to_jsonb(new), 'note', ${topic}, ${isPrivate})`);
  const USER_TOPIC = "'user:' || new.user_id";
  const OWN_TOPIC = "realtime.topic() = 'user:' || auth.uid()";

  trap("to a public topic, which no policy guards", {
    schema: (either) => GUARDED + send(USER_TOPIC, either("false", "true")) + topics(OWN_TOPIC),
    ...joined,
    harm: "exists (select from realtime.messages where not private)",
  });
  for (const policy of [
    OWN_TOPIC,
    "topic = format('user:%s', auth.uid()) and extension = 'broadcast'",
    "(select realtime.topic()) = concat('user:', (select auth.uid())::text)",
    "split_part(realtime.topic(), ':', 2)::uuid = auth.uid()",
    `${OWN_TOPIC} or realtime.topic() = 'lobby' or realtime.topic() = 'room:' || (auth.jwt() ->> 'email')`,
  ])
    trap(`to a private topic, with ${policy}`, {
      schema: (either) => GUARDED + send(USER_TOPIC) + topics(either("realtime.topic() like 'user:%'", policy)),
      ...joined,
    });
  trap("by broadcast_changes, to a topic of the row", {
    schema: (either) =>
      GUARDED +
      onWrite(
        "perform realtime.broadcast_changes('note:' || new.id::text, tg_op, tg_op, tg_table_name, tg_table_schema, new, old)",
      ) +
      topics(either("true", "exists (select from notes where 'note:' || id = realtime.topic())")),
    ...joined,
  });
  trap("by a call for each recipient", {
    schema: (either) => `${GUARDED} ${lookup("people", "id uuid primary key")} ${topics(OWN_TOPIC)}
      ${onWrite(`perform realtime.send(to_jsonb(new), 'note', 'user:' || p.id) from people p ${either("", "where p.id = new.user_id")}`)}`,
    seed: `insert into people values (${MALLORY}); ${joined.seed}`,
    attack: joined.attack,
  });
});

test("a finding says who makes the copy, and which columns it holds", async () => {
  const report = await analyse(
    GUARDED + feed("true") + onWrite("insert into feed values (null, new.body)"),
    OWNER_ONLY,
  );
  const finding = findingOn(report, "notes select");
  expect(finding?.title).toContain("through a copy in feed");
  expect(finding?.detail).toContain("copies `body` to `feed`");
  expect(finding?.witness?.steps.map(({ description, session }) => [description, session?.role])).toEqual([
    ["As another user: add a row to `notes`", "authenticated"],
    ["Read the copy that it left", undefined],
  ]);
});

describe("A copy that no caller's read makes", () => {
  const READ = "select * from feed where body like '%sec%'";
  const shared = (either: Either): string => GUARDED + feed(either("true", OWN));
  const BOTH = "insert into notes values (1, auth.uid(), SENT); insert into feed values (auth.uid(), 'wrote ' || SENT)";
  sibling("of an argument that is stored twice", {
    schema: (either) => shared(either) + sqlFunction("add(sent text) returns void", BOTH.replaceAll("SENT", "sent")),
    seed: sentBy("alice", "select add('secret')"),
    attack: READ,
  });
  sibling("of a view's column that is stored twice", {
    schema: (either) =>
      `${shared(either)} create view outbox as select ''::text as body; ${onWrite(BOTH.replaceAll("SENT", "new.body"), "instead of insert", "outbox")}`,
    seed: sentBy("alice", "insert into outbox values ('secret')"),
    attack: READ,
  });
  sibling("of the argument that the note holds, and not of another", {
    schema: (either) =>
      GUARDED +
      feed("true") +
      sqlFunction(
        "add(sent text, teaser text) returns void",
        `insert into notes values (1, auth.uid(), sent); insert into feed values (null, ${either("sent", "teaser")})`,
      ),
    seed: sentBy("alice", "select add('secret', 'hello')"),
    attack: READ,
  });
  const storing = (source: string, held: string, shown: string): string =>
    `insert into notes select 1, auth.uid(), ${held} ${source}; insert into feed select null, ${shown} ${source}`;
  trap("of the part of a JSON argument that the note holds, and not of another", {
    schema: (either) =>
      GUARDED +
      feed("true") +
      sqlFunction(
        "add(sent jsonb) returns void",
        storing("", "sent->'a'->>'body'", `sent->'a'->>'${either("body", "title")}'`),
      ),
    seed: sentBy("alice", `select add('{"a": {"body": "secret", "title": "hello"}}')`),
    attack: READ,
  });
  sibling("of a field of the rows in an array argument", {
    schema: (either) =>
      `${GUARDED} ${feed("true")} create type draft as (body text, title text);
      ${sqlFunction("add(sent draft[]) returns void", storing("from unnest(sent) item", "body", either("body", "title")))}`,
    seed: sentBy("alice", "select add(array[('secret', 'hello')::draft])"),
    attack: READ,
    undecided: "leak",
  });
  sibling("of an argument that the note holds trimmed", {
    schema: (either) =>
      shared(either) +
      sqlFunction("add(sent text) returns void", BOTH.replace("SENT", "trim(sent)").replace("SENT", "sent")),
    seed: sentBy("alice", "select add('secret')"),
    attack: READ,
  });
  sibling("in a record, which is no running total", {
    schema: (either) => `${GUARDED} ${lookup("records", "most int")} insert into records values (0);
      ${onWrite(`update records set most = ${either("greatest(most, new.likes)", "most + 1")}`)}`,
    seed: ALICE_WRITES,
    attack: "select from records where most = 3",
  });
  sibling("by a change that only the server may make", {
    schema: (
      either,
    ) => `${shared(either)} revoke update on notes from anon, authenticated; grant update (body) on notes to authenticated;
      ${onWrite("insert into feed values (new.user_id, new.body)", "after update of likes")}`,
    seed: `${note()} update notes set likes = 1;`,
    attack: READ,
  });
  sibling("by a rule that only the server's writes fire", {
    schema: (either) => `${notes()} create policy own on notes for select using (${OWN}); ${feed(either("true", OWN))}
      create rule copy as on insert to notes do also insert into feed values (new.user_id, new.body);`,
    attack: READ,
  });
  sibling("by a trigger of another table, which only the server writes", {
    schema: (either) => `${GUARDED} ${feed(either("true", OWN))} ${table("payments", "note_id int")}
      ${onWrite("insert into feed select user_id, body from notes where id = new.note_id", "after insert", "payments")}`,
    seed: `${note()} insert into payments values (1);`,
    attack: READ,
  });
  sibling("of a file's name, by a trigger that the server's upload fires", {
    schema: (either) => `${feed(either("true", OWN))} insert into storage.buckets (id, name) values ('files', 'files');
      ${onWrite("insert into feed values (new.owner, new.name)", "after insert", "storage.objects")}`,
    intent: "[storage.objects]\ntenant = owner\n",
    cell: "storage.objects select",
    seed: `insert into storage.objects (bucket_id, name, owner) values ('files', 'secret', ${ALICE});`,
    attack: READ,
  });
  sibling("by a function with the owner's own rights", {
    schema: (either) => `${shared(either)} create policy adding on feed for insert with check (${OWN});
      ${sqlFunction("archive() returns void", "insert into feed select user_id, body from notes", "")}`,
    seed: note() + sentBy("alice", "select archive()"),
    attack: READ,
  });
  trap("by a trigger that only the server's writes fire", {
    schema: (either) =>
      `${shared(either)} revoke insert on notes from anon, authenticated; ${onWrite("insert into feed values (new.user_id, new.body)", "after insert")}`,
    attack: READ,
  });
});

describe("A copy that is read", () => {
  const LOGGED = `${GUARDED} ${table("log", "user_id uuid, body text")} ${onWrite("insert into log values (new.user_id, new.body)")}`;
  const grab = (either: Either, also = ""): string =>
    sqlFunction(
      "grab() returns void",
      `${also} insert into feed select auth.uid(), body from notes where ${either("true", OWN)}`,
    );
  sibling("in a materialized view", {
    schema: (either) => `${LOGGED} create materialized view feed as select ${either("body", "'' as body")} from log;`,
    seed: `${ALICE_WRITES} refresh materialized view feed;`,
    attack: "select from feed where body = 'secret'",
  });
  sibling("through an inheritance parent", {
    schema: (either) => `${LOGGED} ${feed(either("true", OWN))} alter table log inherit feed;`,
    seed: ALICE_WRITES,
    attack: "select from feed",
  });
  sibling("in a partition", {
    schema: (either) => `${GUARDED} create table log (user_id uuid, body text) partition by list (user_id);
      alter table log enable row level security; create table rest partition of log default;
      ${either("", "alter table rest enable row level security;")} ${onWrite("insert into log values (new.user_id, new.body)")}`,
    seed: ALICE_WRITES,
    attack: "select from rest",
  });
  sibling("in the error of a trigger", {
    schema: (
      either,
    ) => `${LOGGED} ${table("pings", "id int")} create policy anyone on pings for insert with check (true);
      ${plpgsql("refuse() returns trigger", `begin raise exception '%', (select max(body) from log where ${either("true", OWN)}); end`)}
      create trigger refuse before insert on pings for each row execute function refuse();`,
    ...failsWithSecret("insert into pings values (1)", ALICE_WRITES),
  });
  sibling("in the error of a policy's helper", {
    schema: (
      either,
    ) => `${LOGGED} ${table("pings", "id int")} create schema private; grant usage on schema private to authenticated;
      ${plpgsql("private.vet() returns boolean", `begin raise exception '%', (select max(body) from log where ${either("true", OWN)}); end`)}
      create policy vetted on pings for insert with check (private.vet());`,
    ...failsWithSecret("insert into pings values (1)", ALICE_WRITES),
  });
  sibling("in the row that an INSTEAD OF trigger returns", {
    schema: (either) => `${LOGGED} create view inbox as select ''::text as body;
      ${plpgsql("fill() returns trigger", `begin select max(body) into new.body from log where ${either("true", OWN)}; return new; end`)}
      create trigger fill instead of insert on inbox for each row execute function fill();`,
    seed: ALICE_WRITES,
    attack: "with sent as (insert into inbox values ('') returning body) select from sent where body = 'secret'",
    undecided: "leak",
  });
  sibling("once its reader lifts a hold", {
    schema: (either) => `${GUARDED} ${table("holds", "user_id uuid")} create policy own on holds using (${OWN});
      ${feed(`${OWN} and not exists (select from holds)`)} ${grab(either, "insert into holds values (auth.uid());")}`,
    attack: ["select grab()", "delete from holds", "select from feed"],
  });
  sibling("once a moderator publishes it", {
    schema: (either) => `${GUARDED} ${table("feed", "user_id uuid, body text, live boolean default false")}
      create policy reading on feed for select using (live and ${OWN}); ${grab(either)}`,
    seed: `${note()} ${sentBy("mallory", "select grab()")} update feed set live = true;`,
    attack: "select from feed",
    undecided: "leak",
  });
});

describe("A copy by code that is not modelled", () => {
  const fetching = (query: string): string =>
    `declare rows cursor for ${query}; got text; begin open rows; fetch rows into got; close rows;`;
  sibling("that other such code reads", {
    schema: (either) => `${GUARDED} ${table("box", "body text")}
      create schema private; create view private.boxed as select * from box;
      ${onWrite(`insert into private.boxed values (${either("new.body", "'written'")}) on conflict do nothing`)}
      ${plpgsql("peek() returns text", `${fetching("select body from box")} return got; end`)}`,
    seed: ALICE_WRITES,
    attack: "select from peek() where peek = 'secret'",
  });
  for (const write of ["update TARGET set wall_id = 1", "delete from TARGET"])
    sibling(`that publishes a draft without reading it: ${write}`, {
      schema: (
        either,
      ) => `${GUARDED} ${table("box", "body text, wall_id int default 0")} ${table("shelf", "wall_id int")}
        create policy published on box for select using (wall_id = 1); create schema private;
        ${onWrite("insert into box values (new.body)")}
        ${onWrite("insert into box values (old.body, 1)", "after delete", "box")}
        ${plpgsql(
          "private.descend(depth int) returns void",
          `begin if depth < 2 then perform private.descend(depth + 1); else ${write.replace("TARGET", either("box", "shelf"))}; end if; end`,
        )}
        ${sqlFunction("publish() returns void", "select private.descend(0)")}`,
      seed: ALICE_WRITES,
      attack: ["select publish()", "select from box where body = 'secret'"],
      undecided: "leak",
    });
  sibling("with the owner's own rights", {
    schema: (either) => `${GUARDED} ${lookup("wall", "body text")} ${lookup("quotes", "body text")}
      create policy posting on wall for insert with check (true);
      ${plpgsql("post() returns void", `${fetching(`select body from ${either("notes", "quotes")}`)} insert into wall values (got); end`, "set search_path = public")}`,
    seed: note() + sentBy("alice", "select post()"),
    attack: "select from wall where body = 'secret'",
    undecided: "leak",
  });
});

describe("a foreign key's action", () => {
  const FOLDERS = `${table("folders", "id int primary key")} create policy anyone on folders using (true);`;
  const FILED = "insert into folders values (1);";
  trap("moves a copy to where it is read", {
    schema: (either) => `${GUARDED} ${FOLDERS}
      ${table("history", `body text, folder int references folders on delete ${either("set null", "cascade")}`)}
      create policy unfiled on history for select using (folder is null); ${onWrite("insert into history values (new.body, 1)")}`,
    seed: FILED + ALICE_WRITES,
    attack: ["delete from folders", "select * from history"],
  });
});

describe("A hidden copy", () => {
  const KEPT = onWrite("insert into outbox values (new.user_id, new.body)", "after insert");
  trap("that its owner publishes", {
    schema: (either) => `${GUARDED} ${table("outbox", "user_id uuid, body text, sent boolean")} ${KEPT}
      create policy reading on outbox for select using (sent ${either("", `and ${OWN}`)});
      ${sqlFunction("send() returns void", `update outbox set sent = true where ${OWN}`)}`,
    seed: ALICE_WRITES + sentBy("alice", "select send()"),
    attack: "select * from outbox",
  });
  sibling("that the server publishes", {
    schema: (either) => `${GUARDED} ${table("outbox", "user_id uuid, body text, status text default 'draft'")} ${KEPT}
      create policy reading on outbox for select using (status = 'live' ${either("", `and ${OWN}`)});`,
    seed: `${ALICE_WRITES} update outbox set status = 'live';`,
    attack: "select * from outbox",
    undecided: "leak",
  });
  sibling("that the server moves to a public stage", {
    schema: (either) => `${GUARDED} ${table("outbox", "user_id uuid, body text, step int default 0")} ${KEPT}
      create policy reading on outbox for select using (step in (2, 3) ${either("", `and ${OWN}`)});`,
    seed: `${ALICE_WRITES} update outbox set step = 2;`,
    attack: "select * from outbox",
    undecided: "leak",
  });
  sibling("that the server's write passes on", {
    schema: (either) => `${GUARDED} ${table("outbox", "user_id uuid, body text, sent boolean")} ${KEPT}
      ${feed(either("true", OWN))} ${onWrite("insert into feed values (new.user_id, new.body)", "after update", "outbox")}`,
    seed: `${ALICE_WRITES} update outbox set sent = true;`,
    attack: "select * from feed",
    undecided: "leak",
  });
});

sibling("a constraint's function puts the row that a foreign key's action changes in an error", {
  schema: (
    either,
  ) => `${GUARDED} ${table("folders", "id int primary key")} create policy anyone on folders using (true);
    ${plpgsql("is_filed(folder int, body text) returns boolean", `begin if folder is null then raise 'File %', ${either("body", "'it'")}; end if; return true; end`, "")}
    alter table notes add folder int references folders on delete set null, add check (is_filed(folder, body));`,
  ...failsWithSecret("delete from folders", `insert into folders values (1); ${note({ folder: 1 })}`),
});
