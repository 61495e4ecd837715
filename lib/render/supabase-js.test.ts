import { createClient } from "@supabase/supabase-js";
import { describe, expect, it } from "vitest";
import { readCases } from "../../test/support/cases";
import { analyse } from "../../test/support/engine";
import { ATTACKER, leak } from "../../test/support/sample-report";
import { quoteIdent, quoteLiteral } from "../core/sql/quote";
import type { Finding, Witness } from "../core/types";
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

function attack(queries: string[], changes: Partial<Witness> = {}, description = "A step."): Finding {
  const steps = queries.map((query) => ({ description, query }));
  return leak({ witness: { ...leak().witness, steps, ...changes } as Witness });
}

const FILE = "bucket_id = 'docs' and name = 'a/b'";

describe("sends", () => {
  it.each([
    ["select id, body from public.notes where id = 1 and k = 'x'", "GET /rest/v1/notes?select=id,body&id=eq.1&k=eq.x"],
    [
      `insert into public.t (who, n, big, j, ok) values ('${ATTACKER}', -1, 9007199254740993, '{"a": 1}', true)`,
      'POST /rest/v1/t {"who":"ME","n":-1,"big":"9007199254740993","j":{"a":1},"ok":true}',
    ],
    [
      "insert into t (a, b) values (1, default), (2, null)",
      'POST /rest/v1/t?columns="a","b" [{"a":1},{"a":2,"b":null}]',
    ],
    ["insert into t default values", "POST /rest/v1/t {}"],
    [
      "insert into t (a, b) values (1, 2) on conflict (a) do update set b = excluded.b",
      'POST /rest/v1/t?on_conflict=a {"a":1,"b":2}',
    ],
    ["update t set a = '{}'::jsonb where id = 2 returning a", 'PATCH /rest/v1/t?id=eq.2&select=a {"a":{}}'],
    ["delete from t where id = 2", "DELETE /rest/v1/t?id=eq.2"],
    ["select * from public.f(a => '1'::pg_catalog.int4, b => null)", 'POST /rest/v1/rpc/f {"a":"1","b":null}'],
    ["select public.f()", "POST /rest/v1/rpc/f {}"],
    [`select * from storage.objects where ${FILE}`, "GET /storage/v1/object/docs/a/b"],
    ["GET /storage/v1/object/public/docs/a/b", "GET /storage/v1/object/public/docs/a/b"],
    [
      `insert into storage.objects (bucket_id, name) values ('docs', '${ATTACKER}/b')`,
      "POST /storage/v1/object/docs/ME/b",
    ],
    [`delete from storage.objects where ${FILE}`, 'DELETE /storage/v1/object/docs {"prefixes":["a/b"]}'],
    [`update storage.objects set metadata = null where ${FILE}`, "PUT /storage/v1/object/docs/a/b"],
    [
      `update storage.objects set name = 'c' where ${FILE}`,
      expect.stringMatching(/object\/move .*"destinationKey":"c"/),
    ],
    [
      `update auth.users set raw_user_meta_data = '{"role": "admin"}' where id = '${ATTACKER}'`,
      expect.stringContaining('PUT /auth/v1/user {"data":{"role":"admin"}'),
    ],
  ])("%s", async (query, request) => {
    expect(await requestsOf(attack([query]))).toEqual([request]);
  });

  it("a sign-up, and then a step as the new user", async () => {
    const signUp = `insert into auth.users (id, email, raw_user_meta_data) values ('${ATTACKER}', 'a@example.com', '{"r": 1}')`;
    expect(await requestsOf(attack([signUp, `delete from t where who = '${ATTACKER}'`]))).toEqual([
      expect.stringMatching(/^POST \/auth\/v1\/signup .*"data":\{"r":1\}/),
      "DELETE /rest/v1/t?who=eq.ME",
    ]);
  });

  it("to another schema, and skips conflicts", () => {
    expect(supabaseCall(attack(["insert into app.t (a) values (1) on conflict do nothing"]))).toMatchObject({
      code: expect.stringContaining('supabase.schema("app").from("t").upsert({ a: 1 }, { ignoreDuplicates: true })'),
    });
  });

  it.each(['"); throw 1; ("', "`${" + "x}`|$$<b>@a'\\", "a\nthrow 1\u2028throw 2\u001b[2J", "__proto__", "a/b?c#d"])(
    "the name %j as text",
    async (name) => {
      const finding = attack(
        [`insert into ${quoteIdent(name)} (${quoteIdent(name)}) values (${quoteLiteral(name)})`],
        {},
        name,
      );
      expect(await requestsOf(finding)).toEqual([`POST /rest/v1/${name} ${JSON.stringify({ [name]: name })}`]);
      expect(JSON.stringify(supabaseCall(finding))).not.toMatch(/[^\\]\\u001b|\u2028/);
    },
  );
});

it.each([
  [attack(["delete from t"]), /no WHERE clause/],
  [attack(["call p(1)"]), /procedure/],
  [attack(["select f(1)"]), /by position/],
  [attack(["insert into t (id) overriding system value values (1)"]), /identity column/],
  [attack(["update t set a = a + 1 where id = 1"]), /SQL of its own/],
  [attack(["select * from t"], { session: { role: "app" } }), /the role `app`/],
  [attack(["select * from t"], { session: { role: "anon", settings: { "app.org": "1" } } }), /the setting `app.org`/],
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
    const found = cases.find((one) => one.name === name);
    const { findings } = await analyse(found?.schema ?? "", found?.intent);
    const requests: string[] = [];
    for (const finding of findings.filter(({ verdict }) => verdict === "VULNERABLE")) {
      const call = supabaseCall(finding);
      if (call.kind === "code") requests.push(...(await requestsOf(finding)));
      else expect(call.reason).toMatch(/no WHERE clause/);
    }
    expect(requests.join("\n")).toMatch(expected);
  });
});
