/** A fix keeps what the app is for. Native Postgres judges that, by a twin's `truth.sql` or by statements of its own. */

import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { UNSUPERVISED } from "../lib/core/progress";
import type { FixRequest, FixResult } from "../lib/features/fix/types";
import { readCases, TRUTH_HELPERS, twinOf } from "./support/cases";
import { analyse, sharedEngine } from "./support/engine";
import { type NativePostgres, nativePostgresAvailable, startNativePostgres } from "./support/native-postgres";
import { isSampled } from "./support/sweep";
import { requestToFix, truthAfter } from "./support/twin-truth";

const fix = async (text: string, more: Partial<FixRequest> = {}): Promise<FixResult> =>
  (await sharedEngine()).run({ operation: "fix", request: { files: [{ name: "schema.sql", text }], ...more } });

const secured = (...tables: string[]): string =>
  tables.map((table) => `alter table ${table} enable row level security;`).join("\n");
const NOTES = `create table notes (id int primary key, user_id uuid not null references auth.users, body text);
  ${secured("notes")} create policy own on notes using (user_id = auth.uid());\n`;
const ADMINS = `create table user_roles (user_id uuid references auth.users, role text, primary key (user_id, role));
  ${secured("user_roles")}
  create function is_admin() returns boolean language sql stable security definer set search_path = '' as
    $$ select exists (select from public.user_roles where user_id = auth.uid() and role = 'admin') $$;
  create policy admins on user_roles using (is_admin());\n`;

describe.skipIf(!nativePostgresAvailable())("after its migration", () => {
  let postgres: NativePostgres;
  beforeAll(async () => {
    postgres = await startNativePostgres();
  });
  afterAll(() => postgres?.stop());

  const twinned = readCases("apps").filter(
    (app) =>
      isSampled(app.name) &&
      !app.intent &&
      twinOf(app)?.truth &&
      [...app.labels.values()].some((label) => label === "vulnerable" || label === "raised"),
  );
  test.each(twinned)("$name passes its twin's truth", async (app) => {
    const { migration, counts } = await fix(app.schema, await requestToFix(app));
    expect(counts.advice).toBe(0);
    expect(await truthAfter(postgres, app, migration, twinOf(app).truth)).toMatchObject({ ok: true });
  });

  /** Each step is a caller, a statement, and the rows that it must reach, or -1 for an error. */
  async function expectSteps(app: string, seed: string, steps: [string | null, string, number][], intent?: string) {
    const result = await fix(app, { intent });
    expect(result.counts).toMatchObject({ advice: 0 });
    const script = [
      result.migration,
      TRUTH_HELPERS,
      "insert into auth.users (id) select truth.id(n) from unnest(array['alice', 'bob', 'mallory']) n;",
      seed,
      ...steps.map(([who, sql]) => `select truth.run(${who && `'${who}'`}, $sql$${sql}$sql$);`),
    ];
    const { output } = await postgres.withSchema(app, (run) => run(script.join("\n")));
    expect(output.match(/^-?\d+$/gm)?.map(Number), output).toEqual(steps.map(([, , rows]) => rows));
    return result;
  }

  test("a founder's insert still returns the row that only a trigger makes them a member of", () =>
    expectSteps(
      `create table orgs (id serial primary key, name text, created_by uuid not null default auth.uid());
       create table members (org_id int references orgs, user_id uuid not null references auth.users, primary key (org_id, user_id));
       create function enrol() returns trigger language plpgsql as 'begin insert into members values (new.id, new.created_by); return new; end';
       create trigger enrol after insert on orgs for each row execute function enrol();`,
      "",
      [
        ["alice", "with added as (insert into orgs (name) values ('a') returning *) select * from added", 1],
        ["bob", "select * from orgs", 0],
        ["alice", "delete from members", 1],
        ["alice", "select * from orgs", 0],
      ],
      `[orgs]\ntenant = id\nidentity = member:members(org_id, user_id)\ninsert = created_by = auth.uid()
[members]\ntenant = org_id\nidentity = member:members(org_id, user_id)\n[@trusted]\nfunctions = enrol`,
    ));

  test("a form still takes a visitor's insert, and admins manage what it holds", () =>
    expectSteps(
      `${ADMINS}create table enquiries (id serial primary key, email text not null, message text);`,
      "insert into user_roles values (truth.id('alice'), 'admin');",
      [
        [null, "insert into enquiries (email) values ('a@example.test') returning *", 1],
        [null, "select * from enquiries", 0],
        ["mallory", "delete from enquiries where id = 1", 0],
        ["alice", "update enquiries set message = 'seen' where id = 1 returning *", 1],
      ],
    ));

  test("users read their own profile whole, and only the names of others", () =>
    expectSteps(
      `create table profiles (id uuid primary key references auth.users, username text, phone text); ${secured("profiles")}
       create policy shown on profiles for select to authenticated using (true);`,
      "insert into profiles values (truth.id('alice'), 'alice', '555');",
      [
        ["alice", "select * from profiles", 1],
        ["bob", "select phone from profiles", 0],
        ["bob", "select username from profiles_public", 1],
        [null, "select username from profiles_public", -1],
      ],
    ));

  test("the owner of a document still shares it, and nobody else does", () =>
    expectSteps(
      `${NOTES}create table note_shares (note_id int not null references notes, user_id uuid not null references auth.users,
         shared_by uuid not null references auth.users); ${secured("note_shares")}
       create policy seen on note_shares for select using (auth.uid() in (user_id, shared_by));
       create policy share on note_shares for insert with check (shared_by = auth.uid());
       create policy shared on notes for select using (exists (select from note_shares s where s.note_id = notes.id and s.user_id = auth.uid()));`,
      "insert into notes values (1, truth.id('alice'), 'a');",
      [
        ["alice", "insert into note_shares values (1, truth.id('bob'), truth.id('alice'))", 1],
        ["bob", "select * from notes", 1],
        ["mallory", "insert into note_shares values (1, truth.id('mallory'), truth.id('mallory'))", -1],
      ],
    ));

  test("a visitor still submits a testimonial, and can't approve it", () =>
    expectSteps(
      `create table testimonials (id serial primary key, quote text, is_approved boolean not null default false); ${secured("testimonials")}
       create policy shown on testimonials for select using (is_approved);
       create policy submit on testimonials for insert with check (true);`,
      "",
      [
        [null, "insert into testimonials (quote, is_approved) values ('good', false)", 1],
        [null, "insert into testimonials (quote, is_approved) values ('bad', true)", -1],
      ],
    ));

  test("admins still read a back-office view, and nobody else does", () =>
    expectSteps(
      `${ADMINS}${NOTES}create view admin_notes as select n.*, u.email from notes n join auth.users u on u.id = n.user_id;`,
      "insert into user_roles values (truth.id('alice'), 'admin'); insert into notes values (1, truth.id('bob'), 'b');",
      [
        ["alice", "select * from admin_notes", 1],
        ["mallory", "select * from admin_notes", 0],
        [null, "select * from admin_notes", 0],
      ],
    ));

  test("an audit log still gets its copies, and shows them to admins", () =>
    expectSteps(
      `${ADMINS}${NOTES}create table audit_log (payload jsonb); ${secured("audit_log")}
       create policy seen on audit_log for select to authenticated using (true);
       create function audit() returns trigger language plpgsql security definer set search_path = '' as
         'begin insert into public.audit_log values (to_jsonb(new)); return new; end';
       create trigger audit after insert on notes for each row execute function audit();`,
      "insert into user_roles values (truth.id('alice'), 'admin');",
      [
        ["bob", "insert into notes values (1, auth.uid(), 'b')", 1],
        ["mallory", "select * from audit_log", 0],
        ["alice", "select * from audit_log", 1],
      ],
      "[notes]\ntenant = user_id\nselect = owner or is_admin()",
    ));

  const TEAMS = `create table members (org_id int not null, user_id uuid not null references auth.users, primary key (org_id, user_id));
    create table docs (id int primary key, org_id int not null, body text); ${secured("members", "docs")}
    create policy own on members for select using (user_id = auth.uid());\n`;
  const TEAM_ROWS =
    "insert into members values (1, truth.id('alice')), (2, truth.id('mallory')); insert into docs values (1, 1, 'a');";

  test("a subquery that compared a column with itself admits the row's own members", async () => {
    const { migration } = await expectSteps(
      `${TEAMS}create policy team on docs for select using (exists (select from members m where m.org_id = org_id and m.user_id = auth.uid()));`,
      TEAM_ROWS,
      [
        ["alice", "select * from docs", 1],
        ["mallory", "select * from docs", 0],
      ],
    );
    expect(migration).toContain("m.org_id = docs.org_id");
  });

  test("members still invite, and a stranger can't invite themselves", () =>
    expectSteps(
      `${TEAMS}create policy team on docs using (org_id in (select org_id from members where user_id = auth.uid()));
       create table invites (org_id int not null, invitee uuid not null, invited_by uuid not null); ${secured("invites")}
       create policy sent on invites for insert with check (invited_by = auth.uid());
       create policy seen on invites for select using (auth.uid() in (invited_by, invitee));
       create policy accept on members for insert with check (user_id = auth.uid()
         and exists (select from invites i where i.org_id = members.org_id and i.invitee = auth.uid()));`,
      TEAM_ROWS,
      [
        ["mallory", "insert into invites values (1, auth.uid(), auth.uid())", -1],
        ["alice", "insert into invites values (1, truth.id('bob'), auth.uid())", 1],
        ["bob", "insert into members values (1, auth.uid())", 1],
        ["bob", "select * from docs", 1],
      ],
    ));

  test("users join only open clubs, as ordinary members, and can't get further by an update", () =>
    expectSteps(
      `create table clubs (id int primary key, created_by uuid not null references auth.users, is_public boolean not null);
       create table club_members (club_id int not null references clubs, user_id uuid not null references auth.users,
         role text not null default 'member', nickname text, primary key (club_id, user_id));
       create table plans (id int primary key, club_id int not null references clubs, body text);
       ${secured("clubs", "club_members", "plans")}
       create function has_role(club int, wanted text[]) returns boolean language sql stable security definer as
         'select exists (select from club_members where club_id = club and user_id = auth.uid() and role = any (wanted))';
       create policy found on clubs for insert with check (created_by = auth.uid());
       create policy seen on club_members for select using (user_id = auth.uid());
       create policy enter on club_members for insert with check (user_id = auth.uid());
       create policy edit on club_members for update using (user_id = auth.uid() or has_role(club_id, array['admin']));
       create policy manage on plans using (has_role(club_id, array['admin']));`,
      "insert into clubs values (1, truth.id('alice'), false), (2, truth.id('alice'), true), (3, truth.id('mallory'), false);",
      [
        ["mallory", "insert into club_members values (1, auth.uid())", -1],
        ["mallory", "insert into club_members values (2, auth.uid(), 'admin')", -1],
        ["bob", "insert into club_members values (2, auth.uid())", 1],
        ["bob", "update club_members set nickname = 'b'", 1],
        ["bob", "update club_members set role = 'admin'", -1],
        ["bob", "update club_members set club_id = 1", -1],
        ["mallory", "insert into club_members values (3, auth.uid(), 'admin')", 1],
        ["mallory", "update club_members set club_id = 1", -1],
      ],
    ));

  test("users still add notes, but can't take the id of a deleted one and read its history", () =>
    expectSteps(
      `${NOTES.replace("id int primary key", "id uuid primary key default gen_random_uuid()")}
       create table versions (note_id uuid, body text); ${secured("versions")}
       create policy own on versions for select
         using (exists (select from notes n where n.id = note_id and n.user_id = auth.uid()));`,
      "insert into versions values (truth.id('alice'), 'old');",
      [
        ["mallory", "insert into notes values (truth.id('alice'), auth.uid())", -1],
        ["mallory", "insert into notes (user_id, body) values (auth.uid(), 'new') returning id", 1],
        ["mallory", "update notes set id = truth.id('alice')", -1],
        ["mallory", "update notes set body = 'newer'", 1],
        ["mallory", "select * from versions", 0],
      ],
    ));

  test("an account's admin still hands out roles by a function, but not the one that runs the whole app", () =>
    expectSteps(
      `create type app_role as enum ('admin', 'agent', 'super_admin');
       create table user_roles (user_id uuid references auth.users, role app_role, primary key (user_id, role));
       ${NOTES} ${secured("user_roles")}
       create function has_role(r app_role) returns boolean language sql stable security definer set search_path = public as
         $$ select exists (select from user_roles where user_id = auth.uid() and role = r) $$;
       create policy root on notes for select to authenticated using (has_role('super_admin'));
       create function welcome() returns trigger language plpgsql security definer set search_path = public as
         $$ begin insert into user_roles values (new.id, 'admin'); return new; end $$;
       create trigger welcome after insert on auth.users for each row execute function welcome();
       create function take_roles(roles app_role[]) returns void language plpgsql security definer set search_path = public as
         $$ begin
           if not has_role('admin') then raise exception 'Only for admins'; end if;
           insert into user_roles select auth.uid(), unnest(roles);
         end $$;`,
      "",
      [
        ["mallory", "select take_roles('{agent,super_admin}')", -1],
        ["mallory", "select take_roles('{agent}')", 1],
      ],
    ));

  test("users still edit their profile, but not the column that the token hook reads", () =>
    expectSteps(
      `create table profiles (id uuid primary key references auth.users, name text, org text);
       create table docs (id int primary key, org text not null, body text); ${secured("profiles", "docs")}
       create policy own on profiles using (id = auth.uid());
       create policy team on docs for select to authenticated using (org = auth.jwt() ->> 'org');
       create function custom_access_token_hook(event jsonb) returns jsonb language sql stable security definer set search_path = public as
         $$ select jsonb_set(event, '{claims,org}', coalesce((select to_jsonb(org) from profiles where id = (event ->> 'user_id')::uuid), 'null')) $$;
       revoke execute on function custom_access_token_hook from public, anon, authenticated;`,
      "",
      [
        ["mallory", "insert into profiles values (auth.uid(), 'm', 'acme')", -1],
        ["mallory", "insert into profiles values (auth.uid(), 'm')", 1],
        ["mallory", "update profiles set org = 'acme'", -1],
        ["mallory", "update profiles set name = 'Mallory'", 1],
      ],
      "[docs]\ntenant = org\nidentity = jwt:org",
    ));

  test("a helper that compared an enum with a text admits the members that it names", () =>
    expectSteps(
      `create type rank as enum ('owner', 'guest'); ${TEAMS}alter table members add role rank not null default 'owner';
       create function has_rank(org int, ranks text[]) returns boolean language plpgsql security definer set search_path = public as
         'begin return exists (select from members m where org_id = org and user_id = auth.uid() and m.role = any (ranks)); end';
       create policy team on docs for select to authenticated using (has_rank(org_id, array['owner']));`,
      TEAM_ROWS,
      [
        ["alice", "select * from docs", 1],
        ["mallory", "select * from docs", 0],
      ],
    ));

  test("a policy that stops recursing doesn't let visitors write, and the fix says whom it lets", async () => {
    const { repairs, migration } = await expectSteps(
      `create table passes (id int primary key, user_id uuid not null references auth.users, paid boolean not null default false);
       create table stamps (id serial primary key, pass_id int not null references passes); ${secured("passes", "stamps")}
       create policy own on passes using (user_id = auth.uid());
       create policy see on stamps for select using (exists (select from passes p where p.id = pass_id and p.user_id = auth.uid()));
       create policy paid_only on stamps for insert with check (auth.uid() is not null and exists (select from passes p where p.id = pass_id and p.paid));
       create policy once_only on stamps for insert with check (not exists (select from stamps s where s.pass_id = stamps.pass_id));`,
      "insert into passes values (1, truth.id('alice'), true);",
      [
        [null, "insert into stamps (pass_id) values (1)", -1],
        ["alice", "insert into stamps (pass_id) values (1)", 1],
        ["alice", "insert into stamps (pass_id) values (1)", -1],
      ],
    );
    expect(repairs.flatMap(({ fixes }) => fixes[0].opens)).toEqual([
      expect.stringMatching(/signed-in user.* can now add/i),
    ]);
    expect(migration).toMatch(/^-- Opens: .*signed-in/im);
  });
});

test.each([
  [
    "notes",
    `${NOTES}create policy anyone on notes for select using (true); create policy wipe on notes for delete using (true);`,
  ],
  [
    "profiles",
    `create table profiles (id uuid primary key references auth.users, username text, phone text); ${secured("profiles")}
     create policy shown on profiles for select to authenticated using (true);`,
  ],
])("a read of %s that was a problem doesn't come back as a question", async (_, app) => {
  const { counts, migration } = await fix(app);
  const { problems, questions } = await analyse(app + migration);
  expect([counts.proved > 0, problems, questions]).toEqual([true, [], []]);
});

test("a fix that follows a check starts from it, and gives the same migration", async () => {
  const app = `${NOTES}create function of_user(uid uuid) returns setof notes language sql security definer as 'select * from notes order by id limit 5';
    create function wipe() returns void language sql security definer as 'delete from notes';`;
  const request = { files: [{ name: "schema.sql", text: app }], intent: "[notes]\ntenant = user_id" };
  const engine = await sharedEngine();
  const { migration } = await engine.run({ operation: "fix", request });
  await analyse(NOTES);
  await engine.check(request);
  const keys: string[] = [];
  const again = await engine.run(
    { operation: "fix", request },
    { ...UNSUPERVISED, onActivity: ({ key }) => keys.push(key) },
  );
  expect(again.migration).toBe(migration);
  expect(keys.filter((key) => key.startsWith("cell:"))).toEqual([]);
  expect(keys).toContain("fix:cell:public.notes select");
});

test("when the time runs out, nothing is called proved that wasn't verified", async () => {
  const result = await fix(`${NOTES}create policy wipe on notes for delete using (true);`, { budget: 0.001 });
  expect(result).toMatchObject({ out_of_time: true, counts: { proved: 0, advice: 1 } });
  expect(result.repairs[0].fixes[0].obstacle).toContain("time");
  expect(result.migration.split("\n").filter((line) => line !== "" && !line.startsWith("--"))).toEqual([]);
});
