import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parseSuite, readSuite } from "../../lib/features/testgen/suite";
import { analyse, runTests, sharedEngine } from "../support/engine";
import { ALICE, BOB, byAlice, INTENT, LEAKY, NOTES_SCHEMA, PROFILES } from "./app";
import { mutate } from "./mutants";

const failing = ({ details }) => details.filter(({ success }) => !success).map(({ test }) => test.id);
const outcomeOf = async (fields, schema = NOTES_SCHEMA) =>
  (await runTests(schema, { suite: readSuite([byAlice(fields)], "suite") })).details[0];

describe("generating", () => {
  test.each([
    ["basic", "GET 200,GET 200,POST 201,POST 403"],
    ["crud", "GET 200,GET 200,POST 201,POST 403,PATCH 204,PATCH 204,DELETE 204,DELETE 204"],
  ])("%s has each command both ways", async (coverage, requests) => {
    const { suite, failed, branches } = await runTests(NOTES_SCHEMA, { intent: INTENT, coverage });
    expect(suite.tests.map(({ method, expectedStatus }) => `${method} ${expectedStatus}`).join()).toBe(requests);
    expect([failed, suite.tests[0].expectedRows.length, suite.tests[1].expectedRows]).toEqual([0, 1, []]);
    expect(branches).toEqual({ total: 1, covered: 1, missed: [] });
  });

  test("edge has every kind of case", async () => {
    const schema = `${NOTES_SCHEMA}alter table notes alter user_id drop not null, add plan text default 'free';`;
    const results = await runTests(schema, { intent: `${INTENT}locked = plan`, coverage: "edge" });
    const ids = results.suite.tests.map(({ id }) => id).join("\n");
    for (const kind of [
      "as anon",
      "another tenant",
      "no user_id",
      "handover",
      "upsert",
      "locked plan",
      "fails a check",
      "key that is taken",
    ])
      expect(ids).toContain(kind);
    expect(failing(results).filter((id) => !/locked plan|leak/.test(id))).toEqual([]);
    expect(failing(results).join()).toMatch(/insert.*update|update.*insert/);
  });

  test("a count is met, or else the shortfall is told and nothing is repeated", async () => {
    expect(await runTests(NOTES_SCHEMA, { intent: INTENT, count: 11 })).toMatchObject({ total: 11, notes: [] });
    const { total, notes, suite } = await runTests(NOTES_SCHEMA, { intent: INTENT, count: 500 });
    expect(notes).toEqual([`public.notes: ${total} distinct cases found, and not 500.`]);
    expect(new Set(suite.tests.map(({ id, description, ...rest }) => JSON.stringify(rest))).size).toBe(total);
  });

  test("the answers come from the intent, so even the smallest suite fails on a wrong policy", async () => {
    const results = await runTests(LEAKY, { intent: INTENT, coverage: "basic" });
    expect(failing(results)).toEqual([expect.stringContaining("select denied")]);
    expect(results.branches).toMatchObject({ total: 3, covered: 2, missed: [{ policy: "flagged" }] });
  });

  test("a lock-out is a TODO, and so is access that only an inferred rule denies", async () => {
    const closed = await runTests(`${NOTES_SCHEMA}revoke delete on notes from authenticated;`, {
      intent: INTENT,
      coverage: "crud",
    });
    expect([closed.failed, closed.details.filter(({ todo }) => todo).map(({ test }) => test.method)]).toEqual([
      0,
      ["DELETE"],
    ]);
    expect(closed.passed).toBe(closed.total - 1);
    const open = await runTests(`${NOTES_SCHEMA}create policy everyone on notes for select using (true);`, {
      coverage: "basic",
    });
    expect([open.failed, open.details[1].todo]).toEqual([0, expect.stringContaining("only inferred")]);
  });

  test("access that the check takes as meant is tested as allowed, and is no TODO", async () => {
    const schema = `create table products (id int primary key, name text not null, price int not null);
      alter table products enable row level security; create policy browse on products for select using (true);`;
    expect((await analyse(schema)).results[0]).toMatchObject({ verdict: "ISOLATED", assumed: expect.any(String) });
    const { suite, todo, failed } = await runTests(schema);
    expect({ todo, failed }).toEqual({ todo: 0, failed: 0 });
    expect(suite.tests.map(({ id }) => id)).toContain("public.products select allowed: plain as anon");
  });

  test("a write that only a statement with no filter can make fails a test", async () => {
    const wide = `${NOTES_SCHEMA}create policy wide on notes for delete to authenticated using (true);`;
    const found = await runTests(wide, { intent: INTENT, coverage: "crud" });
    expect([failing(found), found.notes]).toEqual([[expect.stringContaining("delete denied: leak")], []]);
    const { suite } = await runTests(NOTES_SCHEMA, { intent: INTENT });
    expect(failing(await runTests(wide, { suite }))).toContain(
      "public.notes delete denied: no filter as authenticated",
    );
  });

  test.each([
    ["raises", "if new.is_admin <> old.is_admin then raise exception 'no'; end if;"],
    ["undoes the change", "new.is_admin := old.is_admin;"],
  ])("the default suite has a visitor, and fails without a trigger that %s", async (_, guard) => {
    const guarded = `${PROFILES}create function keep() returns trigger language plpgsql as $$ begin ${guard} return new; end $$;
      create trigger keep before update on profiles for each row execute function keep();`;
    const { suite, failed } = await runTests(guarded, { table: "profiles" });
    expect([failed, suite.tests.some(({ caller }) => caller.role === "anon")]).toEqual([0, true]);
    expect(failing(await runTests(PROFILES, { suite }))).toContainEqual(expect.stringContaining("is_admin"));
  });

  test("a function that loses its guard fails a test", async () => {
    const syncing = (guard) => `${NOTES_SCHEMA}create function sync(note int, text text) returns void
      language sql security definer set search_path = public as $$
      insert into notes values (note, auth.uid(), text) on conflict (id) do update set body = excluded.body ${guard} $$;`;
    const { suite, failed } = await runTests(syncing("where notes.user_id = auth.uid()"), { intent: INTENT });
    expect(failed).toBe(0);
    expect(failing(await runTests(syncing(""), { suite }))).toContainEqual(expect.stringContaining("guard 1 of sync"));
  });

  test("a suite kills the mutants of its schema, and a smaller one doesn't", async () => {
    const request = { files: [{ name: "schema.sql", text: NOTES_SCHEMA }], intent: INTENT };
    const survivors = async (coverage) => {
      const plan = await (await sharedEngine()).run({ operation: "planTests", request: { ...request, coverage } });
      return (await mutate(request, { ...plan, tests: plan.tests.slice(0, coverage === "basic" ? 1 : undefined) }))
        .survived;
    };
    expect(await survivors("edge")).toEqual([]);
    expect((await survivors("basic")).map(({ kind }) => kind)).toEqual(["clause made true", "row-level security off"]);
  });

  test("awkward names stay text", async () => {
    const schema = `create table "a ""b"" $$ ?#" ("the key" int primary key, "select" uuid not null references auth.users, "x,y" text);
      alter table "a ""b"" $$ ?#" enable row level security; create policy p on "a ""b"" $$ ?#" using ("select" = auth.uid());`;
    expect(await runTests(schema, { intent: '["a ""b"" $$ ?#"]\ntenant = "select"', coverage: "crud" })).toMatchObject({
      total: 8,
      failed: 0,
      todo: 0,
    });
  });

  test("an unknown table is an error with the nearest name", async () => {
    const { total, diagnostics } = await runTests(NOTES_SCHEMA, { table: "note" });
    expect([total, diagnostics.at(-1).message]).toEqual([0, expect.stringContaining('The nearest is "notes"')]);
  });

  test("a run leaves nothing behind for the next call", async () => {
    const before = [await analyse(LEAKY, INTENT), (await runTests(LEAKY, { intent: INTENT, count: 8 })).suite];
    expect([await analyse(LEAKY, INTENT), (await runTests(LEAKY, { intent: INTENT, count: 8 })).suite]).toEqual(before);
  });
});

describe("running", () => {
  const SCHEMA = `${NOTES_SCHEMA}create function fail(code text) returns void language plpgsql as $$ begin raise using errcode = code; end $$;
    create function nothing() returns void language sql as '';
    create function wipe() returns int language sql as 'delete from notes returning 1';
    create table loops (id int); alter table loops enable row level security; create policy p on loops using (exists (select from loops));`;
  const own = { id: 3, user_id: ALICE };
  const merging = { Prefer: "resolution=merge-duplicates" };

  test.each([
    [200, { queryParams: { id: "eq.2" }, expectedRows: [] }],
    [200, { path: "/notes?select=id&id=in.(1,2)&order=id.desc&limit=5", expectedRows: [{ id: "1" }] }],
    [406, { queryParams: { id: "eq.2" }, headers: { Accept: "application/vnd.pgrst.object+json" } }],
    [201, { method: "POST", body: own, expectedStored: [{ table: "notes", row: own }] }],
    [201, { method: "POST", body: own, headers: merging }],
    [200, { method: "POST", body: { ...own, id: 1 }, headers: merging }],
    [403, { method: "POST", body: { ...own, user_id: BOB } }],
    [401, { method: "POST", body: own, caller: { role: "anon" } }],
    [409, { method: "POST", body: { ...own, id: 1 } }],
    [400, { method: "POST", body: { ...own, body: "" } }],
    [400, { method: "POST", body: { ...own, missing: 1 } }],
    [400, { method: "POST", body: { ...own, id: "1); drop table notes; --" } }],
    [
      204,
      {
        method: "PATCH",
        queryParams: { id: "eq.2" },
        body: { body: "new" },
        expectedAbsent: [{ table: "notes", row: { body: "new" } }],
      },
    ],
    [
      200,
      {
        method: "DELETE",
        queryParams: { id: "gt.0" },
        headers: { Prefer: "return=representation" },
        expectedRows: [{ id: 1 }],
      },
    ],
    [400, { method: "DELETE" }],
    [404, { path: "/rest/v1/missing" }],
    [404, { method: "POST", path: "/rest/v1/rpc/missing" }],
    [406, { headers: { "Accept-Profile": "missing" } }],
    [500, { path: "/rest/v1/loops" }],
    [204, { method: "POST", path: "/rest/v1/rpc/nothing" }],
    [405, { path: "/rest/v1/rpc/wipe" }],
    [400, { method: "POST", path: "/rest/v1/rpc/fail", body: { code: "P0001" } }],
    [500, { method: "POST", path: "/rest/v1/rpc/fail", body: { code: "P0002" } }],
  ])("gives PostgREST's %d for %j", async (expectedStatus, fields) => {
    expect(await outcomeOf({ ...fields, expectedStatus }, SCHEMA)).toMatchObject({
      error: null,
      actual: { status: expectedStatus },
    });
  });

  test.each([
    [{ expectedStatus: 403 }, "The status is 200, and not 403"],
    [{ expectedRows: [] }, "Rows in the response: 1, and not 0"],
    [{ expectedRows: [{ id: 2 }] }, "other rows"],
    [{ expectedHidden: [ALICE] }, "gives away"],
    [{ expectedAbsent: [{ table: "notes", row: { id: 2 } }] }, "must not be"],
    [{ expectedStored: [{ table: "notes", row: { id: 3 } }] }, "missing or changed"],
    [{ seed: [{ table: "gone", row: {} }] }, "no table gone"],
    [{ seed: [{ table: "notes", row: { id: 1 } }] }, "could not be set up"],
    [{ queryParams: { or: "(id.eq.1)" } }, "filters are"],
    [{ caller: { role: "none" } }, "no role none"],
  ])("fails %j", async (fields, message) => {
    expect(await outcomeOf(fields)).toMatchObject({ success: false, error: expect.stringContaining(message) });
  });

  test("carries a user's fields into the results", async () => {
    expect((await outcomeOf({ ticket: { id: 7 } })).test.ticket).toEqual({ id: 7 });
  });

  test("a suite of format 1 still passes", async () => {
    const suite = parseSuite(readFileSync(new URL("format-1.suite.json", import.meta.url), "utf8"), "the fixture");
    expect(await runTests(NOTES_SCHEMA, { suite })).toMatchObject({ total: 8, failed: 0, todo: 0 });
  });

  test.each([
    ["{\n\n,", /line 3, is not JSON/],
    ['{"version": 2, "tests": []}', /is in format 2/],
    ['[{"description": "", "method": "PUT"}]', /test 1: its "method"/],
    ['[{"description": "", "method": "GET", "path": "/a"}]', /it has no "expectedStatus"/],
  ])("refuses %j", (text, message) => {
    expect(() => parseSuite(text, "suite.json")).toThrow(message);
  });
});

test("a suite that was made on a leaking schema passes once that is mended", async () => {
  const tables = `create table teams (id int primary key); revoke all on teams from anon, authenticated;
    create table tasks (id int primary key, team int not null references teams, body text,
      secret uuid not null references vault.secrets);
    alter table tasks enable row level security; create policy read on tasks for select using (true);
    create policy edit on tasks for update using (true);`;
  const intent = "[tasks]\nall = public\ninsert = team = 1 and body is null\ndelete = nobody";
  const adding = (check: string): string => `${tables} create policy add on tasks for insert with check (${check});`;
  const { suite, failed, notes } = await runTests(adding("true"), { intent, coverage: "edge", table: "tasks" });
  expect([failed > 0, notes]).toEqual([true, []]);
  const { details } = await runTests(adding("team = 1 and body is null"), { suite });
  expect(details.filter(({ success }) => !success).map(({ test }) => test.id)).toEqual([]);
});
