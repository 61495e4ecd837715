import { expect, test } from "vitest";
import { load } from "../../../test/support/sandbox";
import { readCallers } from "./callers";

const APP = `
  create role member; create function me() returns text language sql stable as $$ select current_setting('app.user') $$;
  create table a (owner text, shown boolean); create table b (owner text);
  alter table a enable row level security; alter table b enable row level security;
  grant select on a, b to member;`;
const OWN = "create policy own on a to member using (owner = me());";
const FOR_PUBLIC = "create policy own on a using (owner = me()); create policy own on b using (owner = me());";
const open = (role: string, ...tables: string[]) =>
  `create role ${role}; grant select on a, b to ${role};
  ${tables.map((table) => `create policy ${role} on ${table} to ${role} using (true);`).join("")}`;

test.each([
  ["unconditional policies beside identity policies", OWN + open("x", "a"), "member"],
  ["grants alone beside identity policies", OWN + open("x"), "member"],
  ["overrides of the policies for PUBLIC", FOR_PUBLIC + open("x", "a", "b"), "member"],
  ["one open policy among those for PUBLIC", FOR_PUBLIC + open("x", "a"), "member x"],
  ["no role with an identity", open("worker", "a"), "member worker"],
  [
    "an identity policy of its own",
    `${OWN + open("worker", "a")} create policy p on b to worker using (owner = current_user);`,
    "member worker",
  ],
  ["a row filter", `${OWN + open("x")} create policy p on a to x using (shown);`, "member x"],
  ["an anonymous role", OWN + open("web_anon", "a"), "member web_anon"],
  [
    "a role of an authenticator",
    `${OWN + open("x", "a")} create role api login noinherit in role member, x;`,
    "member x",
  ],
  [
    "administrators behind an authenticator",
    `${OWN + open("app_admin", "a")} create role api login noinherit in role member, app_admin;`,
    "member",
  ],
  [
    "a tenant's administrators",
    `${OWN + open("org_admin")} create policy p on b to org_admin using (owner = me());`,
    "member org_admin",
  ],
])("the callers of a schema with %s", async (_, sql, callers) => {
  const { catalog, platform } = await load(APP + sql);
  expect(readCallers(null, catalog, platform, []).roles.join(" ")).toBe(callers);
});
