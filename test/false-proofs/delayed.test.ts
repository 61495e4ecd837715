/** Leaks in which the caller's input takes effect later: after a wait, in their next step, or when the platform acts. */
import { describe, expect, test } from "vitest";
import { load } from "../support/sandbox";
import { ALICE, lookup, MALLORY, note, notes, OWN, plpgsql, readable, readers, resultOn, table, trap } from "./trap";

async function resultOf(sql: string, intent: string, cell = "notes select") {
  const loaded = await load(sql, { platform: "supabase" });
  expect(loaded.failures).toEqual([]);
  return resultOn(loaded, cell, intent);
}

const firing = (when: string, name: string, body: string): string =>
  `${plpgsql(`${name}() returns trigger`, `begin ${body}; return new; end`)}
  create trigger ${name} ${when} for each row execute function ${name}();`;

// One transaction has one `now()`, so these attacks can't be run as a trap's are.
describe("Waiting between two requests", () => {
  const booked = (test: string): string =>
    `exists (select from bookings b where b.note_id = notes.id and b.user_id = auth.uid() and ${test})`;
  const bookings = (check: string): string =>
    `${notes()} ${table("bookings", "note_id int not null, user_id uuid not null, starts timestamptz not null, day date not null")}
    create policy own on bookings for select using (${OWN});
    create policy booking on bookings for insert with check (${OWN} and ${check});`;
  const OWNS_NOTE = "exists (select from notes n where n.id = note_id and n.user_id = auth.uid())";

  test.each([
    ["starts > now()", "b.starts <= now()"],
    ["starts = now()", "b.starts < now()"],
    ["day > current_date", "b.day = current_date"],
    ["starts >= now()", "b.starts + interval '1 day' < now()"],
    ["starts > statement_timestamp()", "b.starts <= statement_timestamp()"],
  ])("a booking with %s is no proof against %s", async (check, due) => {
    const rule = `${OWN} or ${booked(due)}`;
    const verdictWith = async (guard: string) =>
      (await resultOf(bookings(guard) + readable(rule), `${readers(rule)}[bookings]\ntenant = user_id\n`)).verdict;
    expect(await verdictWith(check)).toBe("UNKNOWN");
    expect(await verdictWith("false")).toBe("ISOLATED");
  });

  test("nor is a policy that waits, where the rule doesn't", async () => {
    const sql = bookings("starts > now()") + readable(booked("b.starts <= now()"));
    expect(await resultOf(sql, `${readers(booked("true"))}[bookings]\ntenant = user_id\n`)).toMatchObject({
      verdict: "UNKNOWN",
      detail: expect.stringContaining("only after some time"),
    });
  });

  test("a booking of one's own row gains nothing, however long one waits", async () => {
    const rule = `${OWN} or ${booked("b.starts <= now()")}`;
    const owns = plpgsql("owns(note_id int) returns bool", `begin return ${OWNS_NOTE}; end`);
    const sql = owns + bookings("starts > now() and owns(note_id)") + readable(rule);
    expect((await resultOf(sql, `${readers(rule)}[bookings]\ntenant = user_id\n`)).verdict).toBe("ISOLATED");
  });

  test("an invitation exempts a write if it is valid then, though it expires later", async () => {
    const invited =
      "exists (select from invitations i where i.note_id = shares.note_id and i.user_id = auth.uid() and i.expires > now())";
    const rule = "exists (select from shares s where s.note_id = notes.id and s.user_id = auth.uid())";
    const sql = `${notes()} ${lookup("invitations", "note_id int, user_id uuid, expires timestamptz")}
      ${lookup("shares", "note_id int not null, user_id uuid not null")} ${readable(rule)}
      create policy accepting on shares for insert with check (${OWN} and ${invited});`;
    const intent = `${readers(rule)}[shares]\nall = nobody\nselect = public\ninsert = ${OWN} and ${invited}\n`;
    expect((await resultOf(sql, intent)).verdict).toBe("ISOLATED");
  });
});

describe("A locked column that a trigger fills", () => {
  const WRITABLE = `${notes("rank text")} create policy own on notes using (${OWN});`;
  const given = {
    intent: "[notes]\ntenant = user_id\nlocked = rank\n",
    cell: "notes insert",
    harm: "exists (select from notes where rank = 'admin')",
    undecided: "leak",
  } as const;
  const INSERT = "insert into notes (id, user_id) values (2, auth.uid())";

  trap("from a row that the caller stored before", {
    ...given,
    schema: (either) => `${WRITABLE} ${table("wishes", "user_id uuid primary key, rank text")}
      create policy own on wishes with check (${OWN} and ${either("true", "rank is null")});
      ${firing("before insert on notes", "fill", "new.rank := (select rank from wishes where user_id = auth.uid())")}`,
    seed: "",
    attack: ["insert into wishes values (auth.uid(), 'admin')", INSERT],
  });

  trap("from the caller's metadata", {
    ...given,
    schema: (either) =>
      WRITABLE +
      firing(
        "before insert on notes",
        "fill",
        `new.rank := (select ${either("raw_user_meta_data", "raw_app_meta_data")} ->> 'rank' from auth.users where id = auth.uid())`,
      ),
    seed: `insert into auth.users (id, raw_user_meta_data) values (${MALLORY}, '{"rank": "admin"}');`,
    attack: INSERT,
  });
});

describe("What the platform does later", () => {
  const IS_ADMIN = "exists (select from ranks r where r.user_id = auth.uid() and r.rank = 'admin')";
  const RANKED = `${lookup("ranks", "user_id uuid primary key, wanted text, rank text")} ${notes()} ${readable(IS_ADMIN)}`;
  const SIGN_UP = `insert into auth.users (id, raw_user_meta_data) values (${MALLORY}, '{"rank": "admin"}');`;
  const onConfirming = (rank: string): string =>
    firing(
      "after update on auth.users",
      "confirm",
      `if old.email_confirmed_at is null then update ranks set rank = ${rank} where user_id = new.id; end if`,
    );
  const confirming = {
    intent: readers(IS_ADMIN),
    seed: `${note()} ${SIGN_UP} update auth.users set email_confirmed_at = now();`,
    undecided: "leak",
  } as const;

  trap("a confirmation that grants what the sign-up asked for", {
    ...confirming,
    schema: (either) => `${RANKED} ${onConfirming("wanted")}
      ${firing("after insert on auth.users", "enrol", `insert into ranks values (new.id, ${either("new.raw_user_meta_data ->> 'rank'", "'member'")})`)}`,
  });

  trap("a confirmation that reads the old metadata", {
    ...confirming,
    schema: (
      either,
    ) => `${RANKED} ${onConfirming(`old.${either("raw_user_meta_data", "raw_app_meta_data")} ->> 'rank'`)}
      ${firing("after insert on auth.users", "enrol", "insert into ranks values (new.id)")}`,
  });

  trap("a sign-in that grants what the caller has stored", {
    schema: (either) => `${RANKED} ${table("wishes", "user_id uuid primary key, rank text")}
      create policy own on wishes with check (${OWN} and ${either("true", "rank is null")});
      ${firing("after insert on auth.sessions", "enter", "insert into ranks select user_id, null, rank from wishes where user_id = new.user_id")}`,
    intent: readers(IS_ADMIN),
    seed: `${note()} ${SIGN_UP} select truth.run('mallory', $$insert into wishes values (auth.uid(), 'admin')$$);
      insert into auth.sessions (id, user_id) values (gen_random_uuid(), ${MALLORY});`,
    undecided: "leak",
  });

  trap("a copy by an insert that only the server may make with that status", {
    schema: (either) => `${notes()} ${readable(OWN)} ${lookup("feed", "body text")}
      ${table("payments", "note_id int, user_id uuid, status text")}
      create policy own on payments for insert with check (${OWN} and status = 'pending');
      ${firing("after insert on payments", "tell", `if new.status = 'paid' then insert into feed select ${either("body", "'A sale'")} from notes where id = new.note_id; end if`)}`,
    seed: `${note()} insert into payments values (1, ${ALICE}, 'paid');`,
    attack: "select * from feed where body = 'secret'",
  });
});
