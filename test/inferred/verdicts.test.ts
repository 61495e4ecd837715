import { describe, expect, test } from "vitest";
import { OWN, table } from "../false-proofs/trap";
import { analyse, check, findingOn } from "../support/engine";

const profiles = (columns) => `${table("profiles", `id uuid primary key references auth.users, name text, ${columns}`)}
  create policy reading on profiles for select using (id = auth.uid());
  create policy editing on profiles for update using (id = auth.uid());`;

test("credits that users can set for themselves are a question, until a grant protects them", async () => {
  const app = profiles("credits int not null default 0");
  const finding = findingOn(await analyse(app), "profiles update");
  expect(finding).toMatchObject({ verdict: "UNKNOWN", witness: { query: expect.stringContaining("credits =") } });
  const guarded = `${app} revoke update on profiles from authenticated; grant update (name) on profiles to authenticated;`;
  expect((await check(guarded))["profiles update"]).toBe("ISOLATED");
});

test("the balance of one of a user's many accounts is theirs to type", async () => {
  const app = `${table("accounts", "id int primary key, user_id uuid not null references auth.users, balance numeric default 0")}
    create policy own on accounts using (${OWN});`;
  expect((await check(app))["accounts update"]).toBe("ISOLATED");
});

test("a plan that users can set is a fault once a policy rests on it", async () => {
  const app = `${profiles("plan text not null default 'free'")} ${table("lessons", "id int primary key, body text")}
    create policy paid on lessons for select
      using (exists (select from profiles p where p.id = auth.uid() and p.plan = 'pro'));`;
  expect(findingOn(await analyse(app), "lessons select")).toMatchObject({ verdict: "VULNERABLE", rule: "escalation" });
});

const ROLES = `create type app_role as enum ('admin', 'member');
  ${table("user_roles", "user_id uuid not null references auth.users, role app_role not null default 'member'")}
  create function is_admin() returns boolean language sql stable security definer set search_path = public as
    $$ select exists (select from user_roles where ${OWN} and role = 'admin') $$;`;

test("an admin who may edit everyone's roles forges nothing", async () => {
  const app = `${ROLES} create policy admins on user_roles for update using (is_admin());`;
  expect((await check(app))["user_roles update"]).toBe("ISOLATED");
});

test.each([
  ["VULNERABLE", "create policy admins on categories for select using (is_admin());"],
  ["ISOLATED", "create policy everyone on categories for select to authenticated using (true);"],
  ["ISOLATED", ""],
])("reading reference data whose row-level security is off is %s with: %s", async (verdict, policy) => {
  const app = `${ROLES} create table categories (id int primary key, name text); ${policy}`;
  expect((await check(app))["categories select"]).toBe(verdict);
});

const definer = (signature, body) =>
  `create function ${signature} returns void language sql security definer set search_path = public as $$ ${body} $$;`;
const POSTS = table(
  "posts",
  "id int primary key, user_id uuid not null references auth.users, views int, price int, ends timestamptz",
);

test.each([
  ["ISOLATED", "update", definer("seen(post int)", "update posts set views = views + 1 where id = post")],
  ["VULNERABLE", "update", definer("seen(post int, n int)", "update posts set views = n where id = post")],
  ["VULNERABLE", "update", definer("raise(post int)", "update posts set price = price + 1 where id = post")],
  ["ISOLATED", "delete", definer("sweep()", "delete from posts where ends < now()")],
  ["VULNERABLE", "delete", definer("wipe()", "delete from posts")],
])("a function that never tests its caller is %s for %s: %s", async (verdict, command, code) => {
  expect((await check(POSTS + code))[`posts ${command}`]).toBe(verdict);
});

test.each([
  ["VULNERABLE", "update perks set uses_remaining = greatest(0, uses_remaining - 1) where id = perk"],
  ["VULNERABLE", "update perks set message_count = message_count + 1 where user_id = who"],
  [
    "VULNERABLE",
    "insert into perks (id, user_id) values (perk, who) on conflict (user_id) do update set cheers = perks.cheers + 1",
  ],
  ["ISOLATED", "update perks set message_count = message_count + 1 where user_id = auth.uid()"],
  ["ISOLATED", "update perks set view_count = view_count + 1 where user_id = who"],
  ["ISOLATED", "update perks set cheers = cheers + 1 where id = perk"],
])("a counter is taken as meant unless it meters its own user: %s for %s", async (verdict, sql) => {
  const counters = "uses_remaining int, message_count int, view_count int, cheers int";
  const perks = table("perks", `id int primary key, user_id uuid not null unique references auth.users, ${counters}`);
  expect((await check(perks + definer("step(perk int, who uuid)", sql)))["perks update"]).toBe(verdict);
});

test.each([
  ["VULNERABLE", "given"],
  ["ISOLATED", "jsonb_build_object('posts', (select count(*) from posts where user_id = who))"],
])("a function that fills someone's cache is %s for %s", async (verdict, value) => {
  const app = `${POSTS} ${table("report_cache", "user_id uuid primary key references auth.users, payload jsonb")}
    ${definer("fill(who uuid, given jsonb)", `update report_cache set payload = ${value} where user_id = who`)}`;
  expect((await check(app))["report_cache update"]).toBe(verdict);
});

test.each([
  ["VULNERABLE", "update accounts set is_admin = true"],
  ["UNKNOWN", "update accounts set plan = 'pro'"],
  ["UNKNOWN", "update accounts set payment_status = 'paid'"],
  ["ISOLATED", "update accounts set plan = 'free', is_admin = false"],
  ["ISOLATED", "delete from posts where user_id = auth.uid(); update accounts set plan = 'pro'"],
])("a function that grants its caller something is %s for: %s", async (verdict, sql) => {
  const columns = "is_admin boolean default false, plan text default 'free', payment_status text";
  const accounts = table("accounts", `user_id uuid primary key references auth.users, ${columns}`);
  const { results } = await analyse(POSTS + accounts + definer("claim()", `${sql} where user_id = auth.uid()`));
  const result = results.find(({ table, command }) => table === "public.accounts" && command === "update");
  expect(result).toMatchObject(verdict === "UNKNOWN" ? { verdict, reason: "needs-intent" } : { verdict });
});

test("a meter that goes through a variable is still stepped", async () => {
  const app = `${table("meters", "user_id uuid primary key references auth.users, calls int")}
    create function spend(who uuid) returns void language plpgsql security definer set search_path = public as $$
      declare n int; begin select calls into n from meters where user_id = who;
      update meters set calls = n + 1 where user_id = who; end $$;`;
  expect((await check(app))["meters update"]).toBe("VULNERABLE");
});

test("a function that refreshes a cache is taken as meant, and one that rewrites another table is a fault", async () => {
  const app = (name) => `${table(name, "user_id uuid primary key references auth.users, total int")}
    ${definer("refresh(who uuid)", `update ${name} set total = 0 where user_id = who`)}`;
  expect((await check(app("usage_cache")))["usage_cache update"]).toBe("ISOLATED");
  expect((await check(app("usage")))["usage update"]).toBe("VULNERABLE");
});

test("a row that only an admin can hand over is no fault, even if it is the row that makes them one", async () => {
  const app = (
    check,
  ) => `${table("staff", "id int primary key, user_id uuid not null references auth.users, is_boss boolean, name text")}
    create function is_boss() returns boolean language sql stable security definer set search_path = public
      as $$ select exists (select from staff where user_id = auth.uid() and is_boss) $$;
    create policy own on staff for update using (${OWN}) with check (${check});
    create policy bosses on staff using (is_boss());
    revoke update on staff from authenticated; grant update (user_id, name) on staff to authenticated;`;
  expect((await check(app(OWN)))["staff update"]).toBe("ISOLATED");
  expect((await check(app("true")))["staff update"]).toBe("VULNERABLE");
});

test("on plain Postgres, a role for the back office is not taken for a caller", async () => {
  const app = `create role app_user; create role app_admin; ${table("notes", "id int primary key, tenant_id uuid not null")}
    grant all on notes to app_user, app_admin;
    create policy tenant on notes to app_user using (tenant_id = current_setting('app.tenant')::uuid);
    create policy everything on notes to app_admin using (true);`;
  expect((await check(app))["notes delete"]).toBe("ISOLATED");
  expect((await check(app, "[@callers]\nroles = app_admin"))["notes delete"]).toBe("VULNERABLE");
});

test("a public form that files a lead under its owner is a question, and one that files an invoice is a fault", async () => {
  const app = (name) => `${table(name, "id serial primary key, user_id uuid not null references auth.users, note text")}
    ${definer("submit(owner uuid, note text)", `insert into ${name} (user_id, note) values (owner, note)`)}`;
  expect((await check(app("leads")))["leads insert"]).toBe("UNKNOWN needs-intent");
  expect((await check(app("invoices")))["invoices insert"]).toBe("VULNERABLE");
});

test("an attack by update changes a column of its own, and not just a trigger's timestamp", async () => {
  const report = await analyse(`create table stock (id int primary key, amount int not null, updated_at timestamptz);
    create function stamp() returns trigger language plpgsql as $$ begin new.updated_at := now(); return new; end $$;
    create trigger stamp before update on stock for each row execute function stamp();`);
  const { seed, returned } = findingOn(report, "stock update").witness;
  const [before, after] = [seed[0].row, returned.rows[0]];
  expect([after.id, after.amount]).not.toEqual([before.id, before.amount]);
});

test.each([
  ["a pattern on citext", "create extension citext; create domain odd as citext check (value ~ '^[a-z]+[0-9]*$');"],
  [
    "a function on a composite",
    `create type pair as (major int, minor int);
      create function is_whole(pair) returns boolean language sql as $$ select $1.major is not null $$;
      create domain odd as pair check (is_whole(value));`,
  ],
])("an attack is staged on a table whose domain checks %s", async (_, domain) => {
  const verdicts = await check(`${domain} create table things (id int primary key, value odd not null);`);
  expect(verdicts["things select"]).toBe("VULNERABLE");
});

describe("a text column that the policies read as an id is owned under any spelling", () => {
  const orgs = `${table("orgs", "id uuid primary key")}
    ${table("org_members", "org_id uuid references orgs, user_id uuid references auth.users, primary key (org_id, user_id)")}
    create policy own on org_members for select using (${OWN});`;

  test.each([
    "user_id::uuid = auth.uid()",
    "user_id::uuid = auth.uid() or user_id = auth.uid()::text",
    "org_id::int = (auth.jwt() -> 'app_metadata' ->> 'org_id')::int",
    "org_id::uuid in (select org_id from org_members where user_id = auth.uid())",
  ])("%s", async (using) => {
    const notes = table("notes", `id int primary key, ${using.split("::")[0]} varchar(40) not null`);
    const app = `${orgs} ${notes} create policy p on notes using (${using});`;
    expect((await check(app))["notes select"]).toBe("ISOLATED");
    for (const role of ["anon", "authenticated"]) {
      const leaky = `${app} create policy q on notes for delete to ${role} using (true);`;
      expect((await check(leaky))["notes delete"], role).toBe("VULNERABLE");
    }
  });
});

test.each(["path_tokens[1]", "split_part(name, '/', 1)", "(string_to_array(name, '/'))[1]"])(
  "files are private to the user whose id is %s",
  async (folder) => {
    const app = `create policy own on storage.objects to authenticated using (${folder} = auth.uid()::text);`;
    expect(Object.values(await check(app))).toEqual(Array(4).fill("ISOLATED"));
  },
);

test("a parent's problem is followed along its foreign keys, though another of its routes is undecided", async () => {
  const app = `${profiles("is_admin boolean not null default false")}
    ${table("shops", "id int primary key, code text")} ${table("receipts", "id int primary key, shop_id int not null references shops on delete cascade")}
    create policy admins on shops for delete using (exists (select from profiles where id = auth.uid() and is_admin));
    ${definer("prune(wanted text)", "delete from shops where md5(code || wanted) = repeat('0', 32)")}`;
  expect(await check(app)).toMatchObject({ "shops delete": "VULNERABLE", "receipts delete": "VULNERABLE" });
});

const TEAMS = `${table("teams", "id uuid primary key")}
  ${table("members", "team_id uuid references teams, user_id uuid references auth.users, primary key (team_id, user_id)")}
  ${table("docs", "id uuid primary key, team_id uuid not null references teams, body text")}
  create policy own on members for select using (${OWN});`;

test.each([
  "expires_at <= clock_timestamp()",
  "not ((invitee = auth.uid()) and hash = extensions.digest(convert_to(token, 'UTF8'), 'sha256'))",
])("joining by an invitation that is refused where %s is replayed", async (refused) => {
  const app = `${TEAMS} ${table("invites", "id uuid primary key, team_id uuid not null references teams, invitee uuid, hash bytea not null, expires_at timestamptz not null")}
    create policy reading on docs for select using (team_id in (select team_id from members where ${OWN}));
    create function accept(invite uuid, token text) returns void language plpgsql strict security definer set search_path = public as $$
    begin
      if (select ${refused} from invites where id = invite) then raise exception 'refused'; end if;
      insert into members select team_id, auth.uid() from invites where id = invite;
    end $$;`;
  expect(findingOn(await analyse(app), "docs select").reproduction).toContain("accept(");
});

test("a map of permissions that is built from rows gives a stranger none", async () => {
  const app = `${TEAMS} ${table("grants", "name text primary key")}
    create function permissions(team uuid) returns jsonb language sql stable security definer set search_path = public as $$
      select coalesce(jsonb_object_agg(name, exists (select from members where team_id = team and ${OWN})), '{}') from grants $$;
    create policy reading on docs for select using ((permissions(team_id) ->> 'view')::boolean);`;
  expect((await check(app))["docs select"]).toBe("ISOLATED");
});
