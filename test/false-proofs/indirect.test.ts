/** Access that comes of a row which the caller stored, once the server or another user has acted on it. */
import { describe } from "vitest";
import {
  ALICE,
  type Either,
  MALLORY,
  note,
  notes,
  OWN,
  plpgsql,
  readable,
  readers,
  sentBy,
  sibling,
  sqlFunction,
  table,
  trap,
} from "./trap";

const sharedIn = (shares: string): string =>
  `exists (select from ${shares} s where s.giver = notes.user_id and s.reader = auth.uid())`;
const SHARES = `${notes()} ${table("shares", "giver uuid, reader uuid")} create policy mine on shares for select using (reader = auth.uid());`;

trap("A row that a rule finds in a materialized view", {
  intent: readers(sharedIn("all_shares")),
  seed: `${note()} ${sentBy("mallory", `insert into shares values (${ALICE}, ${MALLORY})`)} refresh materialized view all_shares;`,
  schema: (
    either,
  ) => `${SHARES} create materialized view all_shares as select * from shares; ${readable(sharedIn("all_shares"))}
    create policy own on shares for ${either("insert with check", "delete using")} (reader = auth.uid());`,
});

describe("A planted row that gives access", () => {
  const WISHES = `${SHARES} ${readable(sharedIn("shares"))} ${table("wishes", "id int primary key, user_id uuid")}
    create policy own on wishes for insert with check (${OWN});`;
  const WISH = sentBy("mallory", `insert into wishes values (7, ${MALLORY})`);
  const planted = {
    intent: `${readers(`${OWN} or ${sharedIn("shares")}`)}[shares]\ninsert = giver = auth.uid()\n`,
    undecided: "leak",
  } as const;
  trap("at another user's call, unless that names the row", {
    ...planted,
    seed: note() + WISH + sentBy("alice", "select share(1)"),
    schema: (either) =>
      WISHES +
      sqlFunction(
        "share(wish int) returns void",
        `insert into shares select auth.uid(), user_id from wishes where ${either("true", "id = wish")}`,
      ),
  });
  sibling("at a call that looks a user up by an email address which they can set", {
    ...planted,
    seed: `${note()} insert into people values (${MALLORY}); ${sentBy("mallory", "update people set email = 'bob@example.com'")}
      ${sentBy("alice", "select share('bob@example.com', 'Hello')")}`,
    schema: (
      either,
    ) => `${SHARES} ${readable(sharedIn("shares"))} ${table("people", "id uuid primary key, email text, name text")}
      create policy own on people using (id = auth.uid()); revoke all on people from anon, authenticated;
      grant update (${either("email", "name")}) on people to authenticated;
      ${sqlFunction("share(address text, greeting text) returns void", "insert into shares select auth.uid(), id from people where email = address and greeting <> ''")}`,
  });
  const sharing = (either: Either): string =>
    `begin insert into shares select new.id, ${either("user_id", "new.id")} from wishes; return new; end`;
  sibling("at another user's sign-up", {
    ...planted,
    seed: `${WISH} insert into auth.users (id) values (truth.id('carol')); ${note({ user_id: "truth.id('carol')" })}`,
    schema: (either) => `${WISHES} ${plpgsql("welcome() returns trigger", sharing(either))}
      create trigger welcome after insert on auth.users for each row execute function welcome();`,
  });
});
