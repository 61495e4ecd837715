import { createClient } from "@supabase/supabase-js";
import { describe, expect, it } from "vitest";
import { reportOn } from "../../test/support/case-reports";
import { readCases } from "../../test/support/cases";
import { ATTACKER, leak } from "../../test/support/sample-report";
import type { Finding, Witness, WitnessAction, WitnessColumn } from "../core/types";
import { actionSql } from "../verify/replay/step-sql";
import { supabaseCall } from "./supabase-js";

const AsyncFunction = (async () => {}).constructor as FunctionConstructor;

/** Runs the code on the real client, with a `fetch` that only takes notes. Gives the requests after signing in. */
async function requestsOf(finding: Finding): Promise<string[]> {
  const call = supabaseCall(finding);
  if (call.kind === "unavailable") throw new Error(call.reason);
  const requests: string[] = [];
  const fetch = async (address: string, { method = "GET", body }: RequestInit = {}) => {
    const { pathname, search } = new URL(address);
    const request = `${method} ${decodeURIComponent(pathname + search)} ${typeof body === "string" ? body : ""}`;
    if (!pathname.endsWith("/token")) requests.push(request.trim());
    return Response.json({ access_token: "a.b.c", refresh_token: "r", expires_in: 3600, user: { id: "ME" } });
  };
  const auth = { autoRefreshToken: false, persistSession: false };
  const given = {
    createClient: (url: string, key: string) =>
      createClient(url, key, { auth, global: { fetch }, realtime: { transport: class {} } } as never),
    fetch,
    console: { log: () => {} },
    SUPABASE_URL: "https://project.invalid",
    SUPABASE_ANON_KEY: "key",
    EMAIL: "me@example.com",
    PASSWORD: "password",
  };
  await AsyncFunction(...Object.keys(given), call.code)(...Object.values(given));
  return requests;
}

function attack(actions: WitnessAction[], changes: Partial<Witness> = {}, description = "A step."): Finding {
  const steps = actions.map((action) => ({ description, query: actionSql(action), action }));
  return leak({ witness: { ...leak().witness, steps, ...changes } as Witness });
}

type Cells = Record<string, string | number | bigint | boolean | null | { sql: string }>;

function cells(row: Cells): WitnessColumn[] {
  return Object.entries(row).map(([column, value]) => {
    if (value === null) return { column, kind: "null", text: "null" };
    if (typeof value === "object") return { column, kind: "expression", text: value.sql };
    const kind = typeof value === "string" ? "string" : typeof value === "boolean" ? "boolean" : "number";
    return { column, kind, text: String(value) };
  });
}

const T = { schema: "public", name: "t" };
const OBJECTS = { schema: "storage", name: "objects" };
const USERS = { schema: "auth", name: "users" };
const FILE = { bucket_id: "docs", name: "a/b" };
const ON_FILE = "where bucket_id = 'docs' and name = 'a/b'";

const select = (target: typeof T, columns: string[] | null, where: Cells = {}) =>
  ({ kind: "select", ...target, columns, where: cells(where) }) as const;
const insert = (target: typeof T, ...rows: Cells[]) =>
  ({ kind: "insert", ...target, columns: [...new Set(rows.flatMap(Object.keys))], rows: rows.map(cells) }) as const;
const update = (target: typeof T, set: Cells, where: Cells) =>
  ({ kind: "update", ...target, set: cells(set), where: cells(where) }) as const;
const remove = (target: typeof T, where: Cells) => ({ kind: "delete", ...target, where: cells(where) }) as const;
const CALL = { kind: "call", schema: "public", name: "f", form: "scalar", args: [] } as const;

describe("sends", () => {
  it.each([
    [
      "select id, body from public.t where id = 1 and k = 'x'",
      select(T, ["id", "body"], { id: 1, k: "x" }),
      "GET /rest/v1/t?select=id,body&id=eq.1&k=eq.x",
    ],
    [
      `insert into public.t (who, n, big, j, ok) values ('${ATTACKER}', -1, 9007199254740993, '{"a": 1}', true)`,
      insert(T, { who: ATTACKER, n: -1, big: 9007199254740993n, j: '{"a": 1}', ok: true }),
      'POST /rest/v1/t {"who":"ME","n":-1,"big":"9007199254740993","j":{"a":1},"ok":true}',
    ],
    [
      "insert into public.t (a, b) values (1, default), (2, null)",
      insert(T, { a: 1 }, { a: 2, b: null }),
      'POST /rest/v1/t?columns="a","b" [{"a":1},{"a":2,"b":null}]',
    ],
    ["insert into public.t default values", insert(T, {}), "POST /rest/v1/t {}"],
    [
      "update public.t set a = '[]' where id = 2 returning a",
      { ...update(T, { a: "[]" }, { id: 2 }), returning: ["a"] },
      'PATCH /rest/v1/t?id=eq.2&select=a {"a":[]}',
    ],
    ["delete from public.t where id = 2", remove(T, { id: 2 }), "DELETE /rest/v1/t?id=eq.2"],
    ["select public.f()", CALL, "POST /rest/v1/rpc/f {}"],
    ["select * from public.f()", { ...CALL, form: "table" }, "POST /rest/v1/rpc/f {}"],
    [`select * from storage.objects ${ON_FILE}`, select(OBJECTS, null, FILE), "GET /storage/v1/object/docs/a/b"],
    [
      "GET /storage/v1/object/public/docs/a/b",
      { kind: "download", bucket: "docs", path: "a/b" },
      "GET /storage/v1/object/public/docs/a/b",
    ],
    [
      `insert into storage.objects (bucket_id, name) values ('docs', '${ATTACKER}/b')`,
      insert(OBJECTS, { bucket_id: "docs", name: `${ATTACKER}/b` }),
      "POST /storage/v1/object/docs/ME/b",
    ],
    [
      `delete from storage.objects ${ON_FILE}`,
      remove(OBJECTS, FILE),
      'DELETE /storage/v1/object/docs {"prefixes":["a/b"]}',
    ],
    [
      `update storage.objects set metadata = null ${ON_FILE}`,
      update(OBJECTS, { metadata: null }, FILE),
      "PUT /storage/v1/object/docs/a/b",
    ],
    [
      `update storage.objects set name = 'c' ${ON_FILE}`,
      update(OBJECTS, { name: "c" }, FILE),
      expect.stringMatching(/object\/move .*"destinationKey":"c"/),
    ],
    [
      `update auth.users set raw_user_meta_data = '{"role": "admin"}' where id = '${ATTACKER}'`,
      update(USERS, { raw_user_meta_data: '{"role": "admin"}' }, { id: ATTACKER }),
      expect.stringContaining('PUT /auth/v1/user {"data":{"role":"admin"}'),
    ],
  ])("%s", async (query, action, request) => {
    expect(actionSql(action)).toBe(query);
    expect(await requestsOf(attack([action]))).toEqual([request]);
  });

  it("a sign-up, and then a step as the new user", async () => {
    const signUp = insert(USERS, { id: ATTACKER, email: "a@example.com", raw_user_meta_data: '{"r": 1}' });
    expect(await requestsOf(attack([signUp, remove(T, { who: ATTACKER })]))).toEqual([
      expect.stringMatching(/^POST \/auth\/v1\/signup .*"data":\{"r":1\}/),
      "DELETE /rest/v1/t?who=eq.ME",
    ]);
  });

  it("to another schema, and skips conflicts", () => {
    const action = { ...insert({ schema: "app", name: "t" }, { a: 1 }), skips_conflicts: true };
    expect(actionSql(action)).toBe("insert into app.t (a) values (1) on conflict do nothing");
    expect(supabaseCall(attack([action]))).toMatchObject({
      code: expect.stringContaining('supabase.schema("app").from("t").upsert({ a: 1 }, { ignoreDuplicates: true })'),
    });
  });

  it.each(['"); throw 1; ("', "`${" + "x}`|$$<b>@a'\\", "a\nthrow 1\u2028throw 2\u001b[2J", "__proto__", "a/b?c#d"])(
    "the name %j as text",
    async (name) => {
      const finding = attack([insert({ schema: "public", name }, { [name]: name })], {}, name);
      expect(await requestsOf(finding)).toEqual([`POST /rest/v1/${name} ${JSON.stringify({ [name]: name })}`]);
      expect(JSON.stringify(supabaseCall(finding))).not.toMatch(/[^\\]\\u001b|\u2028/);
    },
  );
});

const ARGS = [
  { kind: "string", text: "1", cast: "pg_catalog.int4" },
  { kind: "expression", text: "now() + '1 day'", cast: "text" },
  { kind: "null", text: "null", cast: "text[]", variadic: true },
] as const;

it.each([
  ["delete from public.t", remove(T, {}), /no WHERE clause/],
  ["call public.f()", { ...CALL, form: "procedure" }, /procedure/],
  [
    "select public.f('1'::pg_catalog.int4, (now() + '1 day')::text, variadic null::text[])",
    { ...CALL, args: ARGS },
    /by position/,
  ],
  [
    "insert into public.t (id) overriding system value values (1)",
    { ...insert(T, { id: 1 }), overrides_identity: true },
    /identity column/,
  ],
  ["update public.t set a = a + 1 where id = 1", update(T, { a: { sql: "a + 1" } }, { id: 1 }), /SQL of its own/],
  ["delete from public.t where id = null", remove(T, { id: null }), /SQL of its own/],
  ["select from public.t", select(T, []), /SQL of its own/],
])("says why the API can't send %s", (query, action, reason) => {
  expect(actionSql(action)).toBe(query);
  expect(supabaseCall(attack([action]))).toEqual({ kind: "unavailable", reason: expect.stringMatching(reason) });
});

it.each([
  [attack([select(T, null)], { session: { role: "app" } }), /the role `app`/],
  [attack([select(T, null)], { session: { role: "anon", settings: { "app.org": "1" } } }), /the setting `app.org`/],
  [attack([], { steps: [{ description: "From an earlier release.", query: "select * from t" }] }), /only as SQL/],
  [leak({ witness: null }), /no attack/],
])("says why the API can't send attack %#", (finding, reason) => {
  expect(supabaseCall(finding)).toEqual({ kind: "unavailable", reason: expect.stringMatching(reason) });
});

describe("sends the attacks on", () => {
  const cases = readCases("basics");
  it.each([
    ["membership-self-insert", /POST \/rest.*\n.*\/rest/],
    ["profile-self-promotion", /PATCH \/rest/],
    ["signup-chooses-role", /\/auth\/v1\/signup/],
    ["user-metadata-tenant", /PUT \/auth\/v1\/user/],
    ["storage-bucket-only", /\/storage\/v1\/object/],
    ["storage-public-bucket", /\/object\/public\//],
    ["policies-without-rls", /DELETE \/rest/],
    ["pg-view-owner", /GET \/rest/],
  ])("%s", async (name, expected) => {
    const { findings } = await reportOn(cases.find((app) => app.name === name));
    const requests: string[] = [];
    for (const finding of findings.filter(({ verdict }) => verdict === "VULNERABLE")) {
      const call = supabaseCall(finding);
      if (call.kind === "code") requests.push(...(await requestsOf(finding)));
      else expect(call.reason).toMatch(/no WHERE clause/);
    }
    expect(requests.join("\n")).toMatch(expected);
  });
});
