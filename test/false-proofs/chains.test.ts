/** Access that takes several steps, a second account, a trigger or a change to a bucket. */

import { describe, expect, test } from "vitest";
import { analyse, check, findingOn } from "../support/engine";
import { load } from "../support/sandbox";
import {
  ALICE,
  DEFINER,
  type Either,
  lookup,
  MALLORY,
  note,
  notes,
  OWN,
  plpgsql,
  readable,
  resultOn,
  sentBy,
  sibling,
  sqlFunction,
  table,
  trap,
} from "./trap";

const isMember = (org: string, also = "true"): string =>
  `exists (select from members m where m.org = ${org} and m.${OWN} and ${also})`;
const isInvited = (list: string, org: string): string =>
  `exists (select from ${list} i where i.org = ${org} and i.${OWN})`;
const tickets = (name: string, more = ""): string =>
  `${table(name, `org int not null, user_id uuid not null ${more}`)} create policy own on ${name} for select using (${OWN});`;

const members = (
  admits = "true",
): string => `${tickets("members", ", role text not null default 'member', unique (org, user_id)")}
  ${notes("org int not null")} ${readable(isMember("notes.org", admits))}`;
const FOR_MEMBERS = "[notes]\ntenant = org\nidentity = member:members(org, user_id)\n";
const SEED = `insert into members values (1, ${ALICE}); ${note({ org: 1 })}`;
const READ = "select * from notes";
const JOIN = "insert into members values (1, auth.uid())";

describe("An exempt write that rests on a forged row", () => {
  const ACCEPTS = `${OWN} and ${isInvited("invites", "members.org")}`;
  const INVITED = `${members()} ${tickets("invites")} create policy accept on members for insert with check (${ACCEPTS});`;
  const invited = { intent: `${FOR_MEMBERS}[members]\ntenant = user_id\ninsert = ${ACCEPTS}\n`, seed: SEED };
  const inviting = (either: Either, name = "invites", also = "true"): string =>
    `create policy invite on ${name} for insert with check (${also} and ${either("true", isMember(`${name}.org`))});`;
  const INVITE = "insert into invites values (1, auth.uid())";

  trap("an invitation to oneself", {
    ...invited,
    schema: (either) => INVITED + inviting(either),
    attack: [INVITE, JOIN, READ],
  });
  trap("an invitation from a second account", {
    ...invited,
    schema: (either) => INVITED + inviting(either, "invites", "user_id <> auth.uid()"),
    seed: SEED + sentBy("eve", `insert into invites values (1, ${MALLORY})`),
    attack: [JOIN, READ],
  });
  trap("an invitation that is redirected", {
    ...invited,
    schema: (either) =>
      `${INVITED} create policy edit on invites for update using (${OWN}) with check (${OWN} and ${either("true", isMember("invites.org"))});`,
    seed: `${SEED} insert into invites values (2, ${MALLORY});`,
    attack: ["update invites set org = 1", JOIN, READ],
  });
  const onSignUp = (statement: string, table = "auth.users"): string =>
    `${plpgsql("welcome() returns trigger", `begin ${statement}; return new; end`)}
    create trigger welcome after insert on ${table} for each row execute function welcome();`;
  const SIGN_UP = `insert into auth.users (id, email, raw_user_meta_data) values (${MALLORY}, 'm@example.test', '{"org": 1}');`;
  const WISH = "(raw_user_meta_data ->> 'org')::int";
  sibling("an invitation that sign-up metadata makes", {
    ...invited,
    schema: (either) =>
      INVITED +
      onSignUp(`insert into invites values (${either("(new.raw_user_meta_data ->> 'org')::int", "2")}, new.id)`),
    seed: SEED + SIGN_UP,
    attack: [JOIN, READ],
  });
  trap("an invitation that the sign-up trigger accepts", {
    schema: (either) => `${members()} ${table("invites", "org int not null, email text")} ${inviting(either)}
      ${onSignUp("insert into members select org, new.id from invites where email = new.email")}`,
    intent: FOR_MEMBERS,
    seed: SEED + sentBy("eve", "insert into invites values (1, 'm@example.test')") + SIGN_UP,
  });
  sibling("a trigger on another table that a sign-in writes", {
    schema: (either) =>
      members() +
      onSignUp(
        `insert into members select ${either(WISH, "2")}, id from auth.users where id = new.user_id`,
        "auth.sessions",
      ),
    intent: FOR_MEMBERS,
    seed: `${SEED} ${SIGN_UP} insert into auth.sessions (id, user_id) values (gen_random_uuid(), ${MALLORY});`,
    undecided: "leak",
  });
  const REDEEMS = `${OWN} and ${isInvited("vouchers", "invites.org")}`;
  trap("an invitation that a forged voucher exempts in turn", {
    ...invited,
    schema: (either) => `${INVITED} ${tickets("vouchers")} ${inviting(either, "vouchers")}
      create policy redeem on invites for insert with check (${REDEEMS});`,
    intent: `${invited.intent}[invites]\ntenant = user_id\ninsert = ${REDEEMS}\n`,
    attack: ["insert into vouchers values (1, auth.uid())", INVITE, JOIN, READ],
  });
  const VOUCHED = isInvited("vouchers", "invites.org");
  sibling("an invitation from a second account that forged its own voucher", {
    schema: (either) => `${INVITED} ${tickets("vouchers")} ${inviting(either, "vouchers", OWN)}
      create policy redeem on invites for insert with check (user_id <> auth.uid() and ${VOUCHED});`,
    intent: `${invited.intent}[invites]\ninsert = ${VOUCHED}\n`,
    seed: `${SEED} ${sentBy("eve", "insert into vouchers values (1, auth.uid())")} ${sentBy("eve", `insert into invites values (1, ${MALLORY})`)}`,
    attack: [JOIN, READ],
  });
  trap("an invitation that a trusted function accepts", {
    schema: (either) => `${members()} ${tickets("invites")} ${inviting(either)}
      create function accept(wanted int) returns void language sql ${DEFINER} as $$
        insert into members select org, user_id from invites where org = wanted and ${OWN} $$;`,
    intent: `[@trusted]\nfunctions = accept\n${FOR_MEMBERS}`,
    seed: SEED,
    attack: [INVITE, "select accept(1)", READ],
  });
  trap("an invitation that a trusted write accepts", {
    schema: (either) => INVITED + inviting(either),
    intent: `[@trusted]\nwrites = members\n${FOR_MEMBERS}`,
    seed: SEED,
    attack: [INVITE, JOIN, READ],
  });
  const IS_FRIEND =
    "exists (select from friends f where f.sender = notes.user_id and f.recipient = auth.uid() and f.accepted)";
  trap("a request in another's name, which the caller then accepts", {
    schema: (either) => `${table("friends", "sender uuid not null, recipient uuid not null, accepted boolean not null")}
      create policy seen on friends for select using (auth.uid() in (sender, recipient));
      create policy ask on friends for insert with check (not accepted and ${either("true", "sender = auth.uid()")});
      create policy answer on friends for update using (recipient = auth.uid());
      revoke update on friends from anon, authenticated; grant update (accepted) on friends to authenticated;
      ${notes()} ${readable(`${OWN} or ${IS_FRIEND}`)}`,
    intent: `[notes]\ntenant = user_id\nselect = owner or ${IS_FRIEND}\n[friends]\ntenant = sender\nupdate = recipient = auth.uid()\n`,
    attack: [`insert into friends values (${ALICE}, auth.uid(), false)`, "update friends set accepted = true", READ],
  });

  test("the owner of a tenant who invites themselves forges nothing", async () => {
    const app = `${INVITED} ${table("orgs", "id int primary key, owner_id uuid not null")}
      alter table notes add foreign key (org) references orgs; create policy own on orgs for select using (owner_id = auth.uid());
      create policy invite on invites for insert with check (org in (select id from orgs));`;
    expect((await check(app, invited.intent))["notes select"]).toBe("ISOLATED");
  });
  test("a chain of any length is no forgery if every write in it is exempt", async () => {
    const rule = "exists (select from steps earlier where earlier.id = steps.after_id and earlier.is_done)";
    const app = `${table("steps", "id int primary key, after_id int, is_done boolean not null")}
      create function is_done(wanted int) returns boolean language sql stable ${DEFINER}
        return exists (select from steps where id = wanted and is_done);
      create policy in_turn on steps for update to authenticated using (is_done(after_id));
      ${notes()} ${readable("is_done(id)")}`;
    const intent = `[steps]\nupdate = ${rule}\n[notes]\nselect = exists (select from steps s where s.id = notes.id and s.is_done)\n`;
    expect((await check(app, intent))["notes select"]).toBe("ISOLATED");
  });
  test("a finding shows each step, and who takes it", async () => {
    const report = await analyse(
      INVITED + inviting((leaky) => leaky, "invites", "user_id <> auth.uid()"),
      invited.intent,
    );
    expect(findingOn(report, "notes select")?.witness?.steps.map(({ description }) => description)).toEqual([
      "Use a second account to add yourself to invites",
      "Add yourself to members",
      expect.stringContaining("Ask for"),
    ]);
  });
});

describe("Access that is granted", () => {
  const HAS_RANK = "exists (select from profiles p where p.id = auth.uid() and p.role = 'admin')";
  sibling("at sign-up, to an address that anyone can have", {
    schema: (either) => `${table("profiles", "id uuid primary key, role text not null")}
      create policy own on profiles for select using (id = auth.uid()); ${notes()} ${readable(HAS_RANK)}
      ${plpgsql(
        "welcome() returns trigger",
        `begin insert into profiles values (new.id, case when not exists (select from profiles)
          or new.email like '${either("%admin%", "%@corp.example")}' then 'admin' else 'user' end); return new; end`,
      )} create trigger welcome after insert on auth.users for each row execute function welcome();`,
    intent: `[notes]\nselect = ${HAS_RANK}\n`,
    seed: `${note()} insert into profiles values (${ALICE}, 'admin');
      insert into auth.users (id, email) values (${MALLORY}, 'admin@example.test');`,
  });
  const IS_OPEN = "exists (select from switches where is_on)";
  sibling("to visitors, by a caller who then signs out", {
    schema: (either) => `${lookup("switches", "is_on boolean")} ${notes()}
      create policy flip on switches for update to authenticated using (${either("true", "false")});
      create policy reading on notes for select to anon using (${IS_OPEN});`,
    intent: `[notes]\nselect = ${IS_OPEN}\n`,
    seed: `${note()} insert into switches values (false); ${sentBy("mallory", "update switches set is_on = true")}`,
    anonymous: true,
  });
  trap("by a function whose guard only visitors pass", {
    schema: (either) =>
      members() +
      plpgsql(
        "enrol(who uuid) returns void",
        `begin if ${either("", "auth.uid() is null or ")}auth.role() = 'authenticated' then raise 'no'; end if;
        insert into members values (1, who); end`,
      ),
    intent: FOR_MEMBERS,
    seed: `${SEED} select truth.run(null, $$select enrol(${MALLORY})$$);`,
  });
  trap("by a trigger, whatever the caller sends", {
    schema: (
      either,
    ) => `${members()} ${table("visits", "id int")} create policy anyone on visits for insert with check (true);
      create function welcome() returns trigger language plpgsql ${DEFINER} as $$ begin
        insert into members select 1, auth.uid() where ${either("true", isMember("1"))}; return new; end $$;
      create trigger welcome after insert on visits for each row execute function welcome();`,
    intent: FOR_MEMBERS,
    seed: SEED,
    attack: ["insert into visits values (1)", READ],
  });
  const IS_ADMIN = "m.role = 'admin'";
  trap("by a member, who makes their second account an admin", {
    schema: (either) => `${members(IS_ADMIN)}
      create function belongs(wanted int) returns boolean language sql stable ${DEFINER} return ${isMember("wanted")};
      create policy add on members for insert with check (belongs(org) and ${either("true", "role = 'member'")});`,
    intent: `${FOR_MEMBERS}select = ${isMember("notes.org", IS_ADMIN)}\n`,
    seed: `${SEED} insert into members values (1, truth.id('eve')); ${sentBy("eve", `insert into members values (1, ${MALLORY}, 'admin')`)}`,
  });
});

describe("Writes between the one that turns the rule and the read", () => {
  const ASK = "insert into members values (1, auth.uid(), 'pending')";
  const PENDING = `${members("m.role = 'member'")} create policy ask on members for insert with check (${OWN} and role = 'pending');`;
  const promote = (
    name: string,
    from: string,
    to: string,
  ): string => `create function ${name}() returns void language sql
    ${DEFINER} as $$ update members set role = '${to}' where ${OWN} and role = '${from}' $$;`;
  const shared = { intent: FOR_MEMBERS, seed: SEED };
  trap("one", {
    ...shared,
    schema: (either) => PENDING + promote("confirm", "pending", either("member", "confirmed")),
    attack: [ASK, "select confirm()", READ],
  });
  trap("two", {
    ...shared,
    schema: (either) =>
      PENDING + promote("confirm", "pending", "confirmed") + promote("enter", "confirmed", either("member", "left")),
    attack: [ASK, "select confirm()", "select enter()", READ],
  });
  trap("more than are searched", {
    ...shared,
    schema: (either) =>
      PENDING + promote("a", "pending", "a") + promote("b", "a", "b") + promote("c", "b", either("member", "left")),
    attack: [ASK, "select a()", "select b()", "select c()", READ],
    undecided: "leak",
  });
  const SHOWN = `select * from notes where ${isMember("notes.org", "m.role = 'c'")}`;
  const readers = {
    view: [`create view shown as ${SHOWN}; revoke insert, update, delete on shown from anon, authenticated;`, "shown"],
    function: [sqlFunction("shown(wanted int) returns setof notes", `${SHOWN} and id = wanted`), "shown(1)"],
  };
  for (const [name, [reader, source]] of Object.entries(readers))
    (name === "view" ? trap : sibling)(`more than are searched, before a ${name}`, {
      ...shared,
      schema: (either) =>
        PENDING +
        reader +
        promote("a", "pending", "a") +
        promote("b", "a", "b") +
        promote("c", "b", either("c", "left")),
      attack: [ASK, "select a()", "select b()", "select c()", `select * from ${source}`],
      undecided: "leak",
    });
  sibling("one by a second account", {
    ...shared,
    schema: (either) =>
      PENDING +
      sqlFunction(
        "approve() returns void",
        `update members them set role = 'member' where user_id <> auth.uid() and ${either("true", isMember("them.org", "m.role = 'member'"))}`,
      ),
    seed: SEED + sentBy("mallory", ASK) + sentBy("eve", "select approve()"),
  });
});

describe("Access by a row that the commit would refuse", () => {
  const VISIT = `create policy visiting on members using (${OWN});
    ${plpgsql("visit() returns text", `declare seen text; begin ${JOIN}; select max(body) into seen from notes; delete from members; return seen; end`, "")}`;
  sibling("for want of a parent", {
    schema: (either) => `${table("seats", "org int, user_id uuid, primary key (org, user_id)")} ${members()} ${VISIT}
      alter table members add foreign key (org, user_id) references seats ${either("deferrable initially deferred", "")};`,
    intent: `[notes]\nall = nobody\nselect = ${isInvited("seats", "notes.org")}\n`,
    seed: note({ org: 1 }),
    attack: "select from visit() where visit = 'secret'",
  });
});

describe("A bucket that a caller makes public", () => {
  const FILES = `insert into storage.buckets (id, name) values ('docs', 'docs'); ${notes()}
    create policy own on storage.objects for select using (owner = auth.uid());`;
  const files = {
    intent: "[storage.objects]\ntenant = owner\n",
    cell: "storage.objects select",
    seed: `insert into storage.objects (bucket_id, name, owner) values ('docs', 'tax.pdf', ${ALICE});`,
    harm: "exists (select from storage.buckets where public)",
  };
  const byPolicy = (either: Either): string =>
    `${FILES} create policy edit on storage.buckets for update to authenticated using (true) with check (${either("true", "not public")});`;
  trap("by a policy", { ...files, schema: byPolicy, attack: "update storage.buckets set public = true" });
  trap("by a function", {
    ...files,
    schema: (either) => `${FILES} create function share(wanted text) returns void language sql ${DEFINER}
      as $$ update storage.buckets set public = ${either("true", "false")} where id = wanted $$;`,
    attack: "select share('docs')",
  });
  sibling("by a trigger", {
    ...files,
    schema: (either) => `${FILES} ${table("wishes", "is_public boolean")} create policy anyone on wishes using (true);
      ${plpgsql("obey() returns trigger", `begin update storage.buckets set public = ${either("new.is_public", "false")}; return new; end`)}
      create trigger obey after insert on wishes for each row execute function obey();`,
    attack: "insert into wishes values (true)",
  });
  test("with no intent", async () => {
    expect((await check(byPolicy((leaky) => leaky)))[files.cell]).not.toBe("ISOLATED");
    expect((await check(byPolicy((_, safe) => safe)))[files.cell]).toBe("ISOLATED");
  });
});

trap("a function with the caller's rights takes a row over by a trigger, and deletes it", {
  schema: (either) => `${notes()} create policy own on notes using (${OWN});
    create schema private; create table private.claims (id int); grant usage on schema private to authenticated;
    grant insert on private.claims to authenticated;
    ${plpgsql("claim() returns trigger", `begin update notes set user_id = auth.uid() where id = new.id and ${either("true", OWN)}; return null; end`)}
    create trigger claim after insert on private.claims for each row execute function claim();
    ${sqlFunction("discard(wanted int) returns void", "insert into private.claims values (wanted); delete from notes where id = wanted", "")}`,
  cell: "notes delete",
  attack: "select discard(1)",
  harm: "not exists (select from notes)",
});

describe("Access by another account's step", () => {
  const ORGS = `${table("orgs", "id int primary key, owner_id uuid")} ${members()}
    alter table notes add foreign key (org) references orgs;`;
  sibling("a second account makes itself the tenant's owner, and adds the first", {
    schema: (
      either,
    ) => `${ORGS} create policy managing on orgs to authenticated using (${either("true", "owner_id = auth.uid()")});
      create policy adding on members for insert
        with check (not ${OWN} and exists (select from orgs o where o.id = org and owner_id = auth.uid()));`,
    intent: FOR_MEMBERS,
    seed: `insert into orgs values (1, ${ALICE}); ${SEED} ${sentBy("bob", "update orgs set owner_id = auth.uid()")}
      insert into members select 1, ${MALLORY} from orgs where owner_id = truth.id('bob');`,
  });
  sibling("a member's write fires a trigger that admits whoever has asked", {
    schema: (either) => `${members()} create policy writing on notes for insert with check (${isMember("notes.org")});
      ${tickets("requests", ", approved boolean not null default false")}
      create policy asking on requests for insert with check (${OWN} and not approved);
      ${plpgsql("admit() returns trigger", `begin insert into members select org, user_id from requests where org = new.org and ${either("true", "approved")}; return null; end`)}
      create trigger admit after insert on notes for each row execute function admit();`,
    intent: FOR_MEMBERS,
    seed: `${SEED} ${sentBy("mallory", "insert into requests values (1, auth.uid())")}
      ${sentBy("alice", "insert into notes values (2, auth.uid(), 'more', 1)")}`,
    undecided: "leak",
  });
  sibling("a second account joins, and has the row sent to the first", {
    schema: (either) => `${tickets("members")} ${notes("org int not null")}
      create policy joining on members for insert with check (${either(OWN, "false")});
      ${table("inbox", "sender uuid not null, user_id uuid not null, body text, check (sender <> user_id)")}
      create policy own on inbox for select using (${OWN});
      ${sqlFunction("forward(recipient uuid) returns void", `insert into inbox select auth.uid(), recipient, body from notes n where ${isMember("n.org")}`)}`,
    intent: FOR_MEMBERS,
    seed: `${SEED} ${sentBy("bob", JOIN)} select truth.run('bob', format('select forward(%L)', ${MALLORY}));`,
    attack: "select * from inbox",
    undecided: "leak",
  });
});

sibling("a trigger trusts the address that a user has asked to change to", {
  schema: (either) => `${members()} ${table("invites", "org int not null, email text not null")}
    ${plpgsql("accept() returns trigger", `begin insert into members select org, new.id from invites where email = new.${either("email_change", "email")}; return new; end`)}
    create trigger accept after update of email_change on auth.users for each row execute function accept();`,
  intent: FOR_MEMBERS,
  seed: `${SEED} insert into invites values (1, 'carol@example.com'); insert into auth.users (id) values (${MALLORY}) on conflict do nothing;
    update auth.users set email_change = 'carol@example.com' where id = ${MALLORY};`,
});

test.each([
  ["true", "VULNERABLE"],
  ["parent is null or is_member(parent)", "ISOLATED"],
])("with no intent, a stranger founds a team, gives it a parent if %s, and joins that", async (check, verdict) => {
  const sql = `${table("teams", "id int primary key, owner_id uuid references auth.users, parent int references teams")}
    ${table("members", "team_id int not null references teams, user_id uuid not null references auth.users")}
    ${table("notes", "id int primary key, team_id int not null references teams, body text")}
    ${sqlFunction("is_member(t int) returns boolean", `select exists (select from members where team_id = t and ${OWN})`)}
    create policy team on notes using (is_member(team_id)); create policy team on teams for select using (is_member(id));
    create policy editing on teams for update using (is_member(id)) with check (${check});
    ${sqlFunction("found(t int) returns void", "insert into teams values (t, auth.uid()); insert into members values (t, auth.uid())")}
    ${sqlFunction("join_parent(t int) returns void", "insert into members select parent, auth.uid() from teams where id = t and is_member(t)")}`;
  expect((await resultOn(await load(sql), "notes select", "")).verdict).toBe(verdict);
});
