import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { readCases, twinOf } from "./support/cases";
import { hedgerow } from "./support/cli";
import { cellName, sharedEngine } from "./support/engine";
import { folderWith } from "./support/folder";
import { type NativePostgres, nativePostgresAvailable, startNativePostgres } from "./support/native-postgres";
import { isSampled } from "./support/sweep";

const hasPostgres = nativePostgresAvailable();
let postgres: NativePostgres;
beforeAll(async () => {
  if (hasPostgres) postgres = await startNativePostgres();
});
afterAll(() => postgres?.stop());

const requestOf = (text) => ({ files: [{ name: "schema.sql", text }] });
const diff = async (old, current) =>
  (await sharedEngine()).run({ operation: "diff", request: { old: requestOf(old), new: requestOf(current) } });
const changed = ({ results }) =>
  Object.fromEntries(results.filter(({ access }) => access !== "same").map((cell) => [cellName(cell), cell.access]));

// In this order, each diff finds one of its two schemas still loaded from the diff before it.
describe.each(readCases("basics").filter(({ name }) => isSampled(name)))("$name", (app) => {
  test("is the same as itself", async () => {
    const report = await diff(app.schema, app.schema);
    expect([report.ok, changed(report)]).toEqual([true, {}]);
  });

  const fixed = twinOf(app);
  if (!fixed || ![...app.labels.values()].includes("vulnerable")) return;

  test("is wider than its fixed twin, by an example that native Postgres bears out", async () => {
    const gains = (await diff(fixed.schema, app.schema)).changes.filter(({ direction }) => direction === "wider");
    expect(gains).not.toEqual([]);
    if (!hasPostgres) return;
    for (const [{ schema, platform }, script, works] of [
      [app, "allowed", true],
      [fixed, "refused", false],
    ] as const) {
      await postgres.withSchema(
        schema,
        async (run) => {
          for (const { title, reproduction } of gains.filter((gain) => gain.reproduction[script] !== null)) {
            const { ok, output } = await run(reproduction[script]);
            expect(ok, `${title}\n${output}`).toBe(works);
          }
        },
        { platform },
      );
    }
  });
});

const TABLES = `create table members (team int, user_id uuid references auth.users, primary key (team, user_id));
  create table orders (id int primary key, team int not null, total int not null check (total > 0));
  alter table members enable row level security; alter table orders enable row level security;
  create policy own on members for select using (user_id = auth.uid());\n`;
const reading = (using) => `${TABLES}create policy read on orders for select using (${using});\n`;
const MEMBER = "exists (select from members m where m.team = orders.team and m.user_id = auth.uid())";
const APP = reading(MEMBER);

test.each([
  ["a rewrite for speed", reading("team in (select team from members where user_id = (select auth.uid()))"), {}],
  [
    "a rewrite with a definer helper",
    `${TABLES}create schema private; grant usage on schema private to anon, authenticated;
     create function private.teams() returns int[] language sql stable security definer set search_path = '' as
       'select array(select team from public.members where user_id = auth.uid())';
     create policy read on orders for select using (team = any ((select private.teams())::int[]));`,
    {},
  ],
  ["a further condition", reading(`${MEMBER} and total < 100`), { "orders select": "narrower" }],
  ["another condition", reading("total < 100"), { "orders select": "both" }],
  [
    "a view with its owner's rights",
    `${APP}create view report as select distinct * from orders;`,
    { "orders select": "wider" },
  ],
  [
    "a view with the caller's rights",
    `${APP}create view report with (security_invoker) as select distinct * from orders;`,
    {},
  ],
  [
    "a definer function",
    `${APP}create function purge(wanted int) returns void language sql security definer as 'delete from orders where id = wanted';`,
    { "orders delete": "wider" },
  ],
  [
    "a function that gives away an extension's table",
    `${APP}create function api_key() returns text language sql security definer as 'select secret from vault.secrets';`,
    { "vault.secrets select": "wider" },
  ],
  ["a new column", `${APP}alter table orders add note text;`, { "orders select": "wider" }],
  ["a dropped column", `${APP}alter table orders drop total;`, { "orders select": "narrower" }],
  [
    "a dropped constraint",
    `${APP}alter table orders drop constraint orders_total_check;`,
    { "orders select": "wider" },
  ],
  [
    "a new table that is closed",
    `${APP}create table logs (line text); alter table logs enable row level security;`,
    {},
  ],
  ["a dropped table", `${APP}drop table orders;`, { "orders select": "narrower" }],
])("%s", async (_, current, expected) => {
  expect(changed(await diff(APP, current))).toEqual(expected);
});

const masked = (
  filter,
) => `${APP}create table staff (user_id uuid, is_admin boolean); revoke all on staff from anon, authenticated;
  create view totals as select distinct case when exists (select from staff where ${filter}) then total else total / 100 end from orders;`;
const HAS_ROLE = `${TABLES}create role auditors; create policy read on orders for select using (pg_has_role('auditors', 'member'));`;
const SERIAL = `${TABLES}create table visits (id serial); revoke all on sequence visits_id_seq from anon, authenticated;`;
const views = (columns) =>
  `${APP}create view teams as select distinct team from orders; create view totals as select distinct ${columns} from orders;`;

test.each([
  [
    "the condition of a mask",
    masked("user_id = auth.uid() and is_admin"),
    masked("user_id = auth.uid()"),
    "orders select",
  ],
  ["a membership that a policy asks about", HAS_ROLE, `${HAS_ROLE} grant auditors to authenticated;`, "orders select"],
  ["a grant on a sequence", SERIAL, `${SERIAL} grant usage on sequence visits_id_seq to anon;`, "visits insert"],
  ["a view, so that it links two columns", views("total"), views("total, team"), "orders select"],
])("a change to %s is not proved harmless", async (_, old, current, cell) => {
  const { results } = await diff(old, current);
  expect(results.find((one) => cellName(one) === cell)?.widens).toBeOneOf(["yes", "unknown"]);
});

test("a statement that fails to load withholds the proof that nothing changed", async () => {
  const report = await diff(APP, `${APP}create policy more on orders for select using (missing());`);
  expect([report.ok, changed(report)["orders select"]]).toEqual([false, "unknown"]);
});

describe("the command", () => {
  const files = {
    "old.sql": APP,
    "open.sql": reading("true"),
    "gap.sql": `${APP}alter table orders add x missing;`,
    "empty.sql": "",
  };

  test.each([
    [
      "old.sql open.sql",
      1,
      /Signed-out visitors can now read existing rows of `orders`.*Access widens: 1 wider, 7 same/s,
    ],
    ["old.sql open.sql --fail-on never", 0, /Access widens/],
    ["old.sql open.sql --json", 1, /^\{\n {2}"version": 1,\n {2}"ok": false/],
    ["old.sql open.sql --format markdown", 1, /^<!-- hedgerow-diff -->\n\n### Hedgerow: access widens/],
    ["open.sql old.sql", 0, /Access only narrows/],
    ["old.sql old.sql", 0, /Access is the same/],
    ["old.sql gap.sql", 2, /About the new schema/],
    ["old.sql gap.sql --allow-incomplete", 0, /Not fully compared/],
    ["old.sql empty.sql", 2, /Nothing was compared/],
  ])("diff %s exits %d", async (line, status, output) => {
    expect(await hedgerow(["diff", ...line.split(" ")], { cwd: folderWith(files) })).toMatchObject({
      status,
      stdout: expect.stringMatching(output),
    });
  });
});

test.each([
  ["update", "change the column `credits` of `accounts`"],
  ["insert", "set `credits` when adding a row to `accounts`"],
  ["select", "read `accounts.credits`"],
])("a column that loses its %s grant is named, and not called some rows", async (command, words) => {
  const whole = `create table accounts (id int, credits int); revoke all on accounts from anon, authenticated;`;
  const { changes } = await diff(
    `${whole} grant ${command} on accounts to anon;`,
    `${whole} grant ${command} (id) on accounts to anon;`,
  );
  expect(changes.map(({ title }) => title)).toEqual([`Signed-out visitors can no longer ${words}.`]);
});

test("a changed token hook leaves no proof where claims are read, and the escalation that it allows is a harm", async () => {
  const app = (source) => `create table notes (id int primary key, org text not null, body text);
    create table members (user_id uuid primary key, org text); create table wishes (user_id uuid primary key, org text);
    alter table notes enable row level security; alter table members enable row level security; alter table wishes enable row level security;
    create policy reading on notes for select to authenticated using (org = auth.jwt() ->> 'org');
    create policy own on wishes using (user_id = auth.uid());
    create function token_hook(event jsonb) returns jsonb language sql stable as $$ select jsonb_set(event, '{claims,org}',
      coalesce((select to_jsonb(org) from ${source} where user_id = (event ->> 'user_id')::uuid), 'null')) $$;
    revoke execute on function token_hook from public, anon, authenticated;`;
  const report = await diff(app("members"), app("wishes"));
  expect(changed(report)).toEqual({ "notes select": "unknown" });
  expect(report.harms).toMatchObject([{ kind: "escalation", table: "public.notes" }]);
  expect(changed(await diff(app("wishes"), app("wishes")))).toEqual({});
});

test("a foreign key's action that a constraint no longer refuses is new access", async () => {
  const app = (constraint) => `create table tags (id int primary key);
    create table notes (id int primary key, tag int ${constraint} references tags on delete set null);
    alter table notes enable row level security;`;
  expect(changed(await diff(app("not null"), app("")))).toMatchObject({ "notes update": "wider" });
});
