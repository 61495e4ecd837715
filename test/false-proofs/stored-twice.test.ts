/** A value that one step stores both in a hidden row and where others read it, though it never reads the row. */
import { describe } from "vitest";
import { ALICE, type Either, lookup, notes, OWN, plpgsql, sentBy, sibling, sqlFunction, table, trap } from "./trap";

const FEED = lookup("feed", "body text");
const GUARDED = `${notes("data jsonb", "token uuid")} create policy own on notes to authenticated using (${OWN}); ${FEED}`;
const READ = "select from feed where body like '%secret%'";
/** Holds when the feed shows what the note has, whatever that is. */
const SHOWN = { attack: "select from feed", harm: "exists (select from feed, notes where feed.body = notes.body)" };
const storing = (held: string, shown: string, column = "body", user = "auth.uid()"): string =>
  `insert into notes (id, user_id, ${column}) values (1, ${user}, ${held}); insert into feed values (${shown});`;
const onWrite = (event: string, statements: string): string =>
  `${plpgsql("written() returns trigger", `begin ${statements} return new; end`)}
  create trigger written ${event} for each row execute function written();`;

describe("A JSON argument", () => {
  const adding = (declared: string, statements: string): string =>
    GUARDED + plpgsql("add(sent jsonb) returns void", `declare ${declared} begin ${statements} end`);
  const sent = { seed: sentBy("alice", `select add('{"body": "secret", "title": "hello"}')`), attack: READ };
  const key = (either: Either): string => either("body", "title");
  sibling("that is cast to text", {
    ...sent,
    schema: (either) => adding("", storing("sent::text", either("sent ->> 'body'", "'added'"))),
    undecided: "leak",
  });
  sibling("that is cast to text and back", {
    ...sent,
    schema: (either) => adding("draft json := sent::text;", storing("draft ->> 'body'", `sent ->> '${key(either)}'`)),
  });
  sibling("that is merged with defaults", {
    ...sent,
    schema: (either) =>
      adding(`draft jsonb := '{"v": 1}' || sent;`, storing("draft ->> 'body'", `draft ->> '${key(either)}'`)),
  });
  trap("that populates a record", {
    ...sent,
    schema: (either) =>
      adding(
        "draft notes := jsonb_populate_record(null::notes, sent);",
        storing("draft.body", `sent ->> '${key(either)}'`),
      ),
  });
  sibling("that becomes a record", {
    ...sent,
    schema: (either) =>
      adding(
        "draft record;",
        `select * into draft from jsonb_to_record(sent) as (body text, title text); ${storing("draft.body", `draft.${key(either)}`)}`,
      ),
  });
  sibling("that is merged with one of its own parts", {
    ...sent,
    schema: (either) =>
      adding(
        "draft jsonb := sent || jsonb_build_object('title', sent -> 'body');",
        storing("sent ->> 'body'", either("draft ->> 'title'", "sent ->> 'title'")),
      ),
    undecided: "leak",
  });
  sibling("that is appended to an array", {
    ...sent,
    schema: (either) =>
      adding(
        "",
        storing("sent ->> 'body'", `(select item ->> '${key(either)}' from jsonb_array_elements('[]' || sent) item)`),
      ),
  });
  sibling("that loses a key", {
    ...sent,
    schema: (either) => adding("", storing("sent - 'title'", either("sent ->> 'body'", "'added'"), "data")),
    undecided: "leak",
  });
});

describe("An argument", () => {
  const sent = { seed: sentBy("alice", "select add('secret')"), attack: READ };
  sibling("in two rows of the table", {
    ...sent,
    attack: "select from notes where body = 'secret'",
    intent: `[notes]\nselect = id = 2 or ${OWN}\n`,
    schema: (either) => `${notes()} create policy reading on notes for select using (id = 2 or ${OWN});
      ${sqlFunction("add(sent text) returns void", `insert into notes values (1, auth.uid(), sent); insert into notes values (2, auth.uid(), ${either("sent", "''")})`)}`,
  });
  sibling("that is a set of records", {
    ...sent,
    seed: sentBy("alice", `select add('[{"body": "secret", "title": "hello"}]')`),
    schema: (either) => {
      const rows = "from jsonb_to_recordset(sent) as (body text, title text)";
      const both = `insert into notes select 1, auth.uid(), body ${rows}; insert into feed select ${either("body", "title")} ${rows}`;
      return GUARDED + sqlFunction("add(sent jsonb) returns void", both);
    },
    undecided: "leak",
  });
  sibling("of an insert that a trigger diverts", {
    ...sent,
    seed: sentBy("alice", "insert into inbox values ('secret')"),
    schema: (either) => `${GUARDED} ${table("inbox", "body text")}
      ${onWrite("before insert on inbox", `${storing("new.body", either("new.body", "'added'"))} return null;`)}`,
  });
});

describe("A value that the step makes up", () => {
  const made = { ...SHOWN, seed: sentBy("alice", "select add()") };
  const adding = (value: string, either: Either): string =>
    plpgsql(
      "add() returns void",
      `declare code text := ${value}; begin ${storing("code", either("code", "gen_random_uuid()"))} end`,
    );
  trap("as a uuid", { ...made, schema: (either) => GUARDED + adding("gen_random_uuid()", either) });
  sibling("in a helper", {
    ...made,
    schema: (either) =>
      GUARDED + sqlFunction("new_code() returns text", "select md5(random()::text)", "") + adding("new_code()", either),
  });
  sibling("for a column of type uuid", {
    ...made,
    harm: "exists (select from feed, notes where feed.body = notes.token::text)",
    schema: (either) =>
      GUARDED +
      plpgsql(
        "add() returns void",
        `declare code uuid := gen_random_uuid(); begin ${storing("code", either("code", "'added'"), "token")} end`,
      ),
  });
  sibling("in the trigger of a write by the server", {
    ...SHOWN,
    seed: `insert into orders values (${ALICE});`,
    schema: (either) => `${GUARDED} ${table("orders", "user_id uuid, id uuid default gen_random_uuid()")}
      ${onWrite("after insert on orders", `declare code text := gen_random_uuid(); begin ${storing("code", either("code", "'paid'"), "body", "new.user_id")} end;`)}`,
  });
  sibling("in a BEFORE trigger", {
    ...SHOWN,
    seed: sentBy("alice", `insert into notes values (1, ${ALICE})`),
    schema: (either) =>
      GUARDED +
      plpgsql(
        "stamp() returns trigger",
        `declare code text := gen_random_uuid(); begin new.body := code; insert into feed values (${either("code", "'added'")}); return new; end`,
      ) +
      "create trigger stamp before insert on notes for each row execute function stamp();",
  });
});

describe("A value of the user's own", () => {
  sibling("from their token", {
    attack: READ,
    seed: `select truth.run('alice', 'select add()', '{"email": "secret@example.com"}');`,
    schema: (either) =>
      GUARDED +
      sqlFunction(
        "add() returns void",
        storing("auth.jwt() ->> 'email'", either("auth.email()", "auth.jwt() ->> 'aal'")),
      ),
  });
  trap("from their metadata, at sign-up", {
    attack: READ,
    seed: `insert into auth.users (id, raw_user_meta_data) values (gen_random_uuid(), '{"phone": "secret", "name": "Ann"}');`,
    schema: (either) =>
      GUARDED +
      onWrite(
        "after insert on auth.users",
        storing(
          "new.raw_user_meta_data ->> 'phone'",
          `new.raw_user_meta_data ->> '${either("phone", "name")}'`,
          "body",
          "new.id",
        ),
      ),
  });
});

describe("A key that says something", () => {
  const CODES = `${table("notes", "body text primary key, user_id uuid not null")} create policy own on notes using (${OWN});`;
  sibling("and is stored twice", {
    attack: READ,
    seed: sentBy("alice", "select add('secret')"),
    schema: (either) =>
      CODES +
      FEED +
      sqlFunction(
        "add(sent text) returns void",
        `insert into notes values (sent, auth.uid()); insert into feed values (${either("sent", "'added'")})`,
      ),
  });
  sibling("and is named like an id", {
    attack: READ,
    seed: sentBy("alice", `insert into notes values ('secret', ${ALICE})`),
    schema: (either) =>
      CODES.replace("body", "national_id") +
      FEED +
      onWrite("after insert on notes", `insert into feed values (${either("new.national_id", "'added'")});`),
  });
  sibling("and cascades twice when the server changes it", {
    attack: READ,
    seed: `insert into notes values ('old', ${ALICE}); insert into links values ('old'); insert into feed values ('old'); update notes set body = 'secret';`,
    schema: (either) =>
      table("notes", "body text primary key, user_id uuid not null") +
      table("links", "body text primary key references notes on update cascade") +
      lookup("feed", `body text references links on update ${either("cascade", "set null")}`),
  });
  trap("and is copied by ON UPDATE CASCADE", {
    attack: READ,
    seed: `insert into notes values ('old', ${ALICE}); insert into feed values ('old'); ${sentBy("alice", "update notes set body = 'secret'")}`,
    schema: (either) => CODES + lookup("feed", `body text references notes on update ${either("cascade", "set null")}`),
  });
});

trap("A copy by the write that hides the row", {
  intent: `[notes]\nselect = is_public or ${OWN}\n`,
  attack: READ,
  seed: `insert into notes values (1, ${ALICE}, 'hello', true); ${sentBy("alice", "update notes set body = 'secret', is_public = false")}`,
  schema: (either) => `${notes("is_public boolean not null")} ${FEED}
    create policy reading on notes for select using (is_public or ${OWN}); create policy own on notes for update using (${OWN});
    ${onWrite("after update on notes", `if old.is_public then insert into feed values (${either("new", "old")}.body); end if;`)}`,
});
