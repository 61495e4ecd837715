/** A fix keeps what the app is for. Native Postgres judges that, by a twin's `truth.sql` or by statements of its own. */
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { FixRequest, FixResult } from "../lib/features/fix/types";
import { readCases, TRUTH_HELPERS, twinOf } from "./support/cases";
import { analyse, sharedEngine } from "./support/engine";
import { type NativePostgres, nativePostgresAvailable, startNativePostgres } from "./support/native-postgres";
import { truthAfter } from "./support/twin-truth";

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
    (app) => !app.intent && twinOf(app)?.truth && [...app.labels.values()].includes("vulnerable"),
  );
  test.each(twinned)("$name passes its twin's truth", async (app) => {
    const { migration, counts } = await fix(app.schema);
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

test("a read that was a problem doesn't come back as a question", async () => {
  const app = `${NOTES}create policy anyone on notes for select using (true); create policy wipe on notes for delete using (true);`;
  const { problems, questions } = await analyse(app + (await fix(app)).migration);
  expect([problems, questions]).toEqual([[], []]);
});

test("when the time runs out, nothing is called proved that wasn't verified", async () => {
  const result = await fix(`${NOTES}create policy wipe on notes for delete using (true);`, { budget: 0.001 });
  expect(result).toMatchObject({ out_of_time: true, counts: { proved: 0, advice: 1 } });
  expect(result.repairs[0].fixes[0].obstacle).toContain("time");
  expect(result.migration.split("\n").filter((line) => line !== "" && !line.startsWith("--"))).toEqual([]);
});
