/** What a report with no intent says: its causes, its assumptions and its answers. */
import { expect, test } from "vitest";
import { withAnswer } from "../../lib/program/intent/edit";
import { DEFINER, OWN, table } from "../false-proofs/trap";
import { analyse, check, findingOn, verdictsOf } from "../support/engine";

const NOTES = `${table("notes", "id int primary key, user_id uuid not null references auth.users, body text")}
  create policy own on notes using (${OWN});`;
const TEAMS = `${table("teams", "id uuid primary key, name text")}
  ${table("team_members", "team_id uuid references teams, user_id uuid references auth.users, role text not null default 'member', primary key (team_id, user_id)")}
  create function role_in(team uuid) returns text language sql stable ${DEFINER} as $$ select role from team_members where team_id = team and ${OWN} $$;
  create policy own on team_members for select using (${OWN});`;

test.each([
  [
    "an unqualified column",
    `${TEAMS} ${table("invoices", "id int primary key, team_id uuid not null references teams, total int")}
      create policy members on invoices for select using (exists (select from team_members m where m.team_id = team_id and m.${OWN}));`,
    "the unqualified column `team_id` binds to the inner table",
  ],
  [
    "a grant that PUBLIC still holds",
    `${NOTES} create function wipe(note int) returns void language sql ${DEFINER} as 'delete from notes where id = note';
      revoke execute on function wipe from anon, authenticated;`,
    "PUBLIC still holds EXECUTE",
  ],
  [
    "a policy for the server with no TO",
    `${NOTES} create policy "Service role can read" on notes for select using (true);`,
    "no `to service_role`",
  ],
  [
    "a column REVOKE on a write",
    `${NOTES} revoke update (body) on notes from authenticated;`,
    "The REVOKE of UPDATE on `body` does nothing",
  ],
])("a problem explains %s", async (_, sql, words) => {
  expect((await analyse(sql)).problems.map(({ detail }) => detail).join("\n")).toContain(words);
});

test("a finding points at the faulty line of a function", async () => {
  const sql = `${NOTES.replaceAll("\n", "")}
    create function wipe(note int) returns void language plpgsql ${DEFINER} as $$
    begin
      perform 1;
      delete from notes where id = note;
    end $$;`;
  expect((await analyse(sql)).findings[0]).toMatchObject({ verdict: "VULNERABLE", location: { line: 5 } });
});

test("two faulty policies on one table are two problems", async () => {
  const report = await analyse(`${NOTES} create policy a on notes for delete using (id > 10);
    create policy b on notes for delete using (body is null);`);
  expect(report.problems.map(({ findings }) => report.findings[findings[0]].policy).sort()).toEqual(["a", "b"]);
});

test("a member who can raise their own role is a problem, and an owner who sets the roles is not", async () => {
  const app = (using) => `${TEAMS} create policy owners on teams for delete using (role_in(id) = 'owner');
    create policy editing on team_members for update using (${using});
    revoke update on team_members from authenticated; grant update (role) on team_members to authenticated;`;
  expect((await check(app(OWN)))["team_members update"]).toBe("VULNERABLE");
  expect((await check(app("role_in(team_id) = 'owner'")))["team_members update"]).toBe("ISOLATED");
});

const PROFILES = `${table("profiles", "id uuid primary key references auth.users, email text")}
  create policy reading on profiles for select using (id = auth.uid());`;
const INVITATIONS = `${TEAMS} ${table("invitations", "id uuid primary key, team_id uuid not null references teams, email text not null")}
  create policy owners on teams for delete using (role_in(id) = 'owner');
  create policy inviting on invitations for insert with check (role_in(team_id) = 'owner');
  create policy invited on invitations for select using (email = auth.jwt() ->> 'email');`;

test.each([
  [
    "an admin is known by the address in their profile, which users can edit",
    "notes select",
    (
      either,
    ) => `${NOTES} ${PROFILES} ${either("create policy editing on profiles for update using (id = auth.uid());", "")}
      create policy boss on notes for select using ((select email from profiles where id = auth.uid()) = 'boss@example.com');`,
  ],
  [
    "the owner of any team reads every team's rows",
    "plans select",
    (either) => `${TEAMS} ${table("plans", "id int primary key, team_id uuid not null references teams, body text")}
      create policy owners on plans for select using (exists (
        select from team_members m where m.${OWN} and m.role = 'owner' ${either("", "and m.team_id = plans.team_id")}));`,
  ],
  [
    "an invitee chooses their own role",
    "team_members insert",
    (
      either,
    ) => `${INVITATIONS} create policy joining on team_members for insert with check (${OWN} ${either("", "and role = 'member'")}
      and exists (select from invitations i where i.team_id = team_members.team_id and i.email = auth.jwt() ->> 'email'));`,
  ],
  [
    "an invitee points their invitation at another team",
    "invitations update",
    (
      either,
    ) => `${INVITATIONS} create policy answering on invitations for update using (email = auth.jwt() ->> 'email');
      ${either("", "revoke update on invitations from authenticated; grant update (email) on invitations to authenticated;")}`,
  ],
])("it is a problem that %s", async (_, cell, schema) => {
  expect((await check(schema((leaky) => leaky)))[cell]).toBe("VULNERABLE");
  expect((await check(schema((_leaky, safe) => safe)))[cell]).toBe("ISOLATED");
});

test("public settings are a problem once the migrations store a key among them", async () => {
  const app = (
    name,
  ) => `${table("site_settings", "key text primary key, value text")} insert into site_settings values ('${name}', '');
    create policy reading on site_settings for select using (true);`;
  expect((await analyse(app("hero_title"))).questions).toEqual([]);
  expect(findingOn(await analyse(app("openai_api_key")), "site_settings select")?.detail).toContain("`openai_api_key`");
});

test("an admin who is named by email address is assumed, until one answer disputes it", async () => {
  const sql = `${NOTES} create policy boss on notes for delete using (auth.jwt() ->> 'email' = 'boss@example.com');`;
  const report = await analyse(sql);
  expect(report.results.find(({ command }) => command === "delete")).toMatchObject({
    verdict: "ISOLATED",
    assumed: expect.stringContaining("Admins"),
  });
  expect((await check(sql, withAnswer("", report.assumed[0].answers.no)))["notes delete"]).toBe("VULNERABLE");
});

test("an answer can be changed, and a yes lapses when the access changes", async () => {
  const app = (
    using,
  ) => `${table("widgets", "id int primary key, user_id uuid not null references auth.users, size int")}
    create policy reading on widgets for select to authenticated using (${using});`;
  const [{ answers }] = (await analyse(app("size > 3"))).questions;
  const yes = withAnswer("", answers.yes);
  const answered = await analyse(app("size > 3"), yes);
  expect([verdictsOf(answered)["widgets select"], answered.answered[0].answer]).toEqual(["ISOLATED", "yes"]);
  expect((await check(app("size > 3"), withAnswer(yes, answered.answered[0].answers.no)))["widgets select"]).toBe(
    "VULNERABLE",
  );
  expect((await check(app("true"), yes))["widgets select"]).toBe("UNKNOWN needs-intent");
});
