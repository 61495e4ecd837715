/** Shapes that apps which are made with AI builders often have. */

import { expect, test } from "vitest";
import { OWN, plpgsql, sqlFunction, table } from "../false-proofs/trap";
import { analyse, check, findingOn, verdictsOf } from "../support/engine";

const USER = "user_id uuid not null references auth.users";
const owned = (name: string, columns: string): string =>
  `${table(name, `${USER} primary key, ${columns}`)} create policy own on ${name} using (${OWN});`;
const ASKED = "UNKNOWN needs-intent";

test("a user's own column is a problem once something depends on it", async () => {
  const verdicts = await check(`${owned("wallets", "balance numeric default 0")}
    ${plpgsql("buy() returns void", `begin update wallets set balance = balance - 5 where ${OWN}; end`)}
    ${owned("players", "points int default 0")}
    ${plpgsql("win() returns void", `begin update players set points = points + 5 where ${OWN}; end`)}
    ${owned("sellers", "is_verified boolean default false")}
    create view sound_sellers with (security_invoker) as select user_id from sellers where is_verified;
    ${owned("drivers", "is_verified boolean default false")}
    ${owned("accounts", "user_type text default 'buyer' check (user_type in ('buyer', 'admin'))")}
    ${owned("guests", "user_type text default 'buyer' check (user_type in ('buyer', 'owner'))")}
    ${owned("members", "is_premium boolean default false")} ${table("billing", "stripe_customer_id text")}
    ${owned("entrants", "payment_status text default 'due', ticket text unique")}
    ${plpgsql("issue() returns trigger", "begin if new.payment_status = 'paid' then new.ticket := 't'; end if; return new; end")}
    create trigger issue before update on entrants for each row execute function issue();
    ${owned("payers", "payment_status text default 'due', settled timestamptz")}
    ${plpgsql("stamp() returns trigger", "begin if new.payment_status = 'paid' then new.settled := now(); end if; return new; end")}
    create trigger stamp before update on payers for each row execute function stamp();`);
  for (const name of ["wallets", "sellers", "accounts", "members", "entrants"])
    expect(verdicts[`${name} update`], name).toBe("VULNERABLE");
  for (const name of ["players", "drivers", "guests", "payers"]) expect(verdicts[`${name} update`], name).toBe(ASKED);
});

test("an audit entry in another's name is forged, and an error report is only sent in", async () => {
  const log = (name: string, test: string): string =>
    `${table(name, `${USER}, action text`)} create policy adding on ${name} for insert to authenticated with check (${test});`;
  expect(await check(log("audit_logs", "true") + log("security_logs", OWN) + log("error_logs", "true"))).toMatchObject({
    "audit_logs insert": "VULNERABLE",
    "security_logs insert": "ISOLATED",
    "error_logs insert": "ISOLATED",
  });
});

test("a password among open settings is a problem, unless the policy picks its rows", async () => {
  const settings = (name: string, test: string): string => `${table(name, "key text primary key, value text")}
    insert into ${name} values ('admin_password', 'x'), ('title', 'y');
    create policy reading on ${name} for select using (${test});`;
  expect(await check(settings("settings", "true") + settings("site_settings", "key = 'title'"))).toMatchObject({
    "settings select": "VULNERABLE",
    "site_settings select": ASKED,
  });
});

test("a trigger that signs a public comment with its author's address gives the address away", async () => {
  const app = (column: string): string => `${table("comments", `${USER}, signature text`)}
    create policy reading on comments for select using (true); create policy adding on comments for insert with check (${OWN});
    ${plpgsql("sign() returns trigger", `begin new.signature := (select ${column} from auth.users where id = new.user_id); return new; end`)}
    create trigger sign before insert on comments for each row execute function sign();`;
  expect((await check(app("email")))["auth.users select"]).toBe("VULNERABLE");
  expect((await check(app("raw_user_meta_data ->> 'name'")))["auth.users select"]).toBe("ISOLATED");
});

test("a function leaks a value that equals its fallback, and nothing by a statement that always fails", async () => {
  const reader = (
    name: string,
    parameter: string,
    query: string,
  ): string => `${owned(name, "quota int not null default 100")}
    ${plpgsql(`read_${name}(${parameter} uuid) returns setof int`, `begin return query ${query}; end`)}`;
  const verdicts = await check(
    reader("a", "who", "select coalesce((select quota from a where user_id = who), 100)") +
      reader("b", "user_id", "select quota from b where b.user_id = user_id") +
      reader("c", "user_id", "select quota from c where c.user_id = read_c.user_id") +
      reader("d", "who", "select max(min(quota)) from d where user_id = who") +
      owned("e", "note text") +
      plpgsql("annotate(note text) returns void", "begin update e set note = 'x' where user_id is not null; end"),
  );
  expect(verdicts).toMatchObject({
    "a select": "VULNERABLE",
    "b select": "ISOLATED",
    "c select": "VULNERABLE",
    "d select": "ISOLATED",
    "e update": "VULNERABLE",
  });
});

test("looking up an organisation's public profile by its handle is no leak of private rows", async () => {
  const app = (
    column: string,
  ): string => `${table("organizations", `${USER}, handle text unique, bio text, notes text`)}
    create policy own on organizations for select using (${OWN});
    ${plpgsql("find(name text) returns text", `begin return (select ${column} from organizations where handle = name); end`)}`;
  expect((await check(app("bio")))["organizations select"]).toBe(ASKED);
  expect((await check(app("notes")))["organizations select"]).toBe("VULNERABLE");
});

test("a count that a trigger keeps is no loss when a new member sets it off", async () => {
  const verdicts = await check(`${table("teams", "id int primary key")}
    ${table("team_members", `${USER}, team_id int not null references teams`)}
    create policy own on team_members using (${OWN});
    ${table("wishes", `id int primary key, ${USER}, team_id int not null references teams, cheers int not null default 0`)}
    create policy editing on wishes for update using (${OWN});
    create policy reading on wishes for select using (team_id in (select team_id from team_members where ${OWN}));
    ${table("cheers", `${USER}, wish_id int not null references wishes`)}
    create policy adding on cheers for insert with check (${OWN} and wish_id in (select id from wishes));
    ${plpgsql("tally() returns trigger", "begin update wishes set cheers = cheers + 1 where id = new.wish_id; return new; end")}
    create trigger tally after insert on cheers for each row execute function tally();`);
  expect(verdicts["wishes select"]).toBe("VULNERABLE");
  expect(verdicts["wishes update"]).not.toBe("VULNERABLE");
});

test("rows that are marked private or sent to one user are not for everyone, but a private group may be listed", async () => {
  const open = (name: string, columns: string, test = "true"): string =>
    `${table(name, `${USER}, body text, ${columns}`)} create policy reading on ${name} for select using (${test});`;
  const report = await analyse(
    open("notes", "is_private boolean") +
      open("posts", "is_private boolean", "not is_private") +
      open("groups", "is_private boolean") +
      open("notifications", "is_read boolean") +
      open("alerts", "severity int") +
      open("mood_entries", "mood int") +
      open("license_keys", "key text"),
  );
  expect(verdictsOf(report)).toMatchObject({
    "notes select": "VULNERABLE",
    "posts select": "ISOLATED",
    "groups select": ASKED,
    "notifications select": "VULNERABLE",
    "alerts select": ASKED,
    "mood_entries select": "VULNERABLE",
    "license_keys select": "VULNERABLE",
  });
  expect(findingOn(report, "notes select")?.detail).toContain("`is_private` is set");
});

test("a function that adds to a ledger is no form", async () => {
  const app = (name: string): string => `${table(name, "amount numeric")}
    ${plpgsql(`add_${name}(n numeric) returns void`, `begin insert into ${name} values (n); end`)}`;
  expect(await check(app("commissions") + app("guesses"))).toMatchObject({
    "commissions insert": ASKED,
    "guesses insert": "ISOLATED",
  });
});

const ADMINS = `${table("user_roles", `${USER}, role text not null`)} create policy own on user_roles for select using (${OWN});
  ${table("invoices", `${USER}, email text`)} create policy own on invoices for select using (${OWN});
  create policy admins on invoices for select using (exists (select from user_roles r where r.user_id = auth.uid() and role = 'admin'));`;
const onSignUp = (body: string): string =>
  `${plpgsql("enrol() returns trigger", `begin ${body} return new; end`)}
  create trigger enrol after insert on auth.users for each row execute function enrol();`;
const MAKE_ADMIN = "insert into user_roles values (new.id, 'admin');";
const IF_ASKED = `if new.raw_user_meta_data ->> 'kind' = 'club' then ${MAKE_ADMIN} end if;`;

test("a first account that a count makes the admin is no hole, and hides none", async () => {
  const ifFirst = `if (select count(*) from auth.users) = 1 then ${MAKE_ADMIN} end if;`;
  const selectAfter = async (body: string) => (await check(ADMINS + onSignUp(body)))["invoices select"];
  expect(await selectAfter(ifFirst)).toBe("ISOLATED");
  expect(await selectAfter(ifFirst + IF_ASKED)).toBe("VULNERABLE");
  expect(await selectAfter(ifFirst.replace("= 1", ">= 2"))).toBe("VULNERABLE");
});

test("a sign-up that turns row security off does so for its own transaction only", async () => {
  expect((await check(ADMINS + onSignUp(`set local row_security = off; ${IF_ASKED}`)))["invoices select"]).toBe(
    "VULNERABLE",
  );
});

test("a record that falls back on a bare ROW() keeps its fields on the other path", async () => {
  const sql = `${table("rates", "rate int")} ${table("fees", `${USER}, fee int`)} create policy own on fees for select using (${OWN});
    ${plpgsql(
      "charge() returns void",
      `declare found_rate record; begin select * into found_rate from rates; if not found then found_rate := row(5); end if;
        insert into fees values (auth.uid(), found_rate.rate); end`,
    )}`;
  expect((await check(sql, "[fees]\ntenant = user_id\n"))["fees insert"]).toBe("ISOLATED");
  const forged = sql.replace("values (auth.uid(),", "values (who,").replace("charge()", "charge(who uuid)");
  // The solver may pick the path through ROW(), whose replay fails.
  expect((await check(forged, "[fees]\ntenant = user_id\n"))["fees insert"]).toMatch(/^(VULNERABLE|UNKNOWN)/);
});

const PROJECTS = `${table("projects", "id uuid primary key default gen_random_uuid(), owner_id uuid not null references auth.users")}
  create policy own on projects using (owner_id = auth.uid());
  ${table("project_members", `project_id uuid not null references projects, ${USER}`)}
  create policy own on project_members for select using (${OWN});
  ${table("invitations", "id int primary key, project_id uuid not null, email text not null")}`;

test("an invitee is a party whether their address comes from their token or from their account", async () => {
  const ofMember =
    "exists (select from project_members m where m.project_id = invitations.project_id and m.user_id = auth.uid())";
  for (const address of ["auth.email()", "(select email from auth.users where id = auth.uid())"]) {
    const verdicts = await check(`${PROJECTS} ${plpgsql("my_email() returns text", `begin return ${address}; end`)}
      create policy members on invitations for select using (${ofMember});
      create policy invitees on invitations for select using (email = my_email());`);
    expect(verdicts["invitations select"], address).toBe("ISOLATED");
  }
});

test("a function that gives the next version number of another's document is a question, unlike one that gives its text", async () => {
  const selectWith = async (column: string) =>
    (
      await check(`${table("drafts", `${USER}, version_number int, body text`)} create policy own on drafts using (${OWN});
        ${plpgsql("latest(who uuid) returns text", `begin return (select max(${column}) from drafts where user_id = who); end`)}`)
    )["drafts select"];
  expect(await selectWith("version_number")).toBe(ASKED);
  expect(await selectWith("body")).toBe("VULNERABLE");
});

test("an admin of one organisation who founds another forges nothing", async () => {
  const isMember = (test: string) => `exists (select from memberships m where m.user_id = auth.uid() and ${test})`;
  const verdicts = await check(`${table("organizations", "id uuid primary key default gen_random_uuid(), name text")}
    ${table("memberships", `org_id uuid not null references organizations, ${USER}, role text not null`)}
    ${table("billing_settings", "org_id uuid primary key references organizations, iban text")}
    create policy own on memberships for select using (${OWN});
    create policy members on organizations for select using (${isMember("m.org_id = organizations.id")});
    create policy founding on organizations for insert with check (${isMember("m.role = 'org_admin'")});
    create policy members on billing_settings for select using (${isMember("m.org_id = billing_settings.org_id")});
    create policy adding on billing_settings for insert with check (${isMember("m.role = 'org_admin'")});`);
  expect(verdicts).toMatchObject({ "organizations insert": ASKED, "billing_settings insert": "VULNERABLE" });
});

test("a column that is never visible leaks, though the row's default publishes the others", async () => {
  const sql = `${table("coaches", `id int primary key, ${USER}, name text, phone text, is_published boolean not null default true`)}
    create policy visitors on coaches for select to anon using (is_published);
    create policy users on coaches for select to authenticated using (true);
    revoke select on coaches from anon; grant select (id, name) on coaches to anon;`;
  const intent = "[coaches]\ntenant = user_id\nvisible = id, name to is_published\n";
  const hidingPhones = `${sql} revoke select on coaches from authenticated; grant select (id, name) on coaches to authenticated;
    alter policy users on coaches using (is_published);`;
  expect((await check(sql))["coaches select"]).toBe("VULNERABLE");
  expect((await check(sql, intent))["coaches select"]).toBe("VULNERABLE");
  expect((await check(hidingPhones, intent))["coaches select"]).toBe("ISOLATED");
});

test("an audit entry is forged in its actor's name, and past a test that asks only for some user", async () => {
  const log = (name: string, column: string, test: string): string =>
    `${table(name, `${column} uuid not null references auth.users, action text`)} create policy adding on ${name} for insert to authenticated with check (${test});`;
  const verdicts = await check(
    log("admin_audit_logs", "actor_user_id", "true") +
      log("audit_events", "actor_id", "actor_id = auth.uid()") +
      log("security_logs", "user_id", "user_id is not null and length(action) < 100"),
  );
  expect(verdicts).toMatchObject({
    "admin_audit_logs insert": "VULNERABLE",
    "audit_events insert": "ISOLATED",
    "security_logs insert": "VULNERABLE",
  });
});

test("a time of publishing that every row has doesn't publish them all", async () => {
  const selectWith = async (test: string) =>
    (
      await check(`${table("posts", `${USER}, script text, publish_at timestamptz not null`)} create policy own on posts using (${OWN});
        ${sqlFunction("feed() returns setof posts", `select * from posts where ${test}`)}`)
    )["posts select"];
  expect(await selectWith("publish_at <= now()")).toBe("ISOLATED");
  expect(await selectWith("true")).toBe("VULNERABLE");
});

test.each([
  ["is_published boolean not null", "is_published", "ISOLATED"],
  ["is_published boolean not null", "true", "VULNERABLE"],
  ["visibility text not null", "visibility = 'listed_online'", ASKED],
  ["visibility text not null", "true", "VULNERABLE"],
])("a function on its owners' own rows with %s, where %s, is %s", async (column, test, verdict) => {
  const verdicts =
    await check(`${table("posts", `${USER}, script text, ${column}`)} create policy own on posts using (${OWN});
    ${sqlFunction("feed() returns setof posts", `select * from posts where ${test}`)}`);
  expect(verdicts["posts select"]).toBe(verdict);
});

test.each([
  ["is_public", "true", "VULNERABLE"],
  ["is_public", "is_public", "ISOLATED"],
  ["status = 'published'", "true", "VULNERABLE"],
  ["status = 'published'", "status <> 'draft'", ASKED],
  ["true", "true", ASKED],
  ["steps is not null", "true", ASKED],
])("where a policy shows rows with %s, a function that shows those with %s is %s", async (shown, test, verdict) => {
  const verdicts =
    await check(`${table("recipes", `${USER}, steps text, is_public boolean not null, status text not null`)}
    create policy own on recipes using (${OWN}); create policy shown on recipes for select using (${shown});
    ${sqlFunction("search() returns setof recipes", `select * from recipes where ${test}`)}`);
  expect(verdicts["recipes select"]).toBe(verdict);
});

test("a gift card's code is a secret, though the card is active", async () => {
  const verdicts = await check(`${table("gift_cards", "code text primary key, balance numeric, is_active boolean")}
    create policy active on gift_cards for select using (is_active);`);
  expect(verdicts["gift_cards select"]).toBe("VULNERABLE");
});

test("a leaderboard's scores are a question, and a date that may be unset is replayed", async () => {
  const selectBy = async (name: string, column: string, type: string) =>
    (
      await check(`${table("profiles", "id uuid primary key references auth.users, xp int, birth_date date")}
        create policy own on profiles for select using (id = auth.uid());
        ${sqlFunction(`${name}() returns setof ${type}`, `select ${column} from profiles`)}`)
    )["profiles select"];
  expect(await selectBy("get_leaderboard", "xp", "int")).toBe(ASKED);
  expect(await selectBy("get_leaderboard", "birth_date", "date")).toBe("VULNERABLE");
});

test("a team's products are public content only if the team can be seen", async () => {
  const selectWith = async (teamIsShown: string) =>
    (
      await check(`${table("teams", "id uuid primary key, name text")} ${table("team_members", `team_id uuid references teams, ${USER}`)}
        create policy own on team_members for select using (${OWN}); create policy shown on teams for select using (${teamIsShown});
        ${table("products", "team_id uuid not null references teams, name text, cost numeric")}
        create policy users on products for select to authenticated using (true);`)
    )["products select"];
  expect(await selectWith("true")).toBe("ISOLATED");
  expect(await selectWith("id in (select team_id from team_members where user_id = auth.uid())")).toBe(ASKED);
});

test("a replay that fills in a row's times leaves unset the one that the attack needs unset", async () => {
  const verdicts =
    await check(`${table("profiles", "id uuid primary key references auth.users, birth_date date, deleted_at timestamptz")}
    create policy own on profiles for select using (id = auth.uid());
    ${sqlFunction("birthdays() returns setof date", "select birth_date from profiles where deleted_at is null")}`);
  expect(verdicts["profiles select"]).toBe("VULNERABLE");
});
