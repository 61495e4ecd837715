import { expect, test } from "vitest";
import { openProject } from "./project";
import { readSupabaseConfig } from "./supabase-config";

const toml = (text) => readSupabaseConfig({ name: "config.toml", text }).settings;
const jsonc = (text) => readSupabaseConfig({ name: "config.jsonc", text }).settings;
const HOOK = "[auth.hook.custom_access_token]";

test("TOML and JSON with comments give the same settings", () => {
  const settings = {
    exposedSchemas: ["public", "api"],
    extraSearchPath: ["public", "util"],
    signup: "closed",
    accessTokenHook: "private.add_claims",
    postgresVersion: "17",
  };
  const uri = '"pg-functions://postgres/private/add_claims"';
  expect(
    toml(`api = { schemas = ["api"], extra_search_path = ["util"] }\ndb.major_version = 17
      [auth]\nenable_signup = false\n${HOOK}\nenabled = true\nuri = ${uri}`),
  ).toEqual(settings);
  expect(
    jsonc(`\ufeff{ // A comment.
      "api": { "schemas": ["api",], "extra_search_path": ["util"] }, /* Another. */ "db": { "major_version": 17 },
      "auth": { "enable_signup": false, "hook": { "custom_access_token": { "enabled": true, "uri": ${uri} } } } }`),
  ).toEqual(settings);
});

test.each([
  ["", { signup: "open", accessTokenHook: undefined }],
  ["[auth]\nenable_signup = false\nenable_anonymous_sign_ins = true", { signup: "open" }],
  ["[auth]\nenable_signup = false\nthird_party.clerk.enabled = true", { signup: "open" }],
  ["[auth]\nenable_signup = false\nthird_party.clerk.enabled = false", { signup: "closed" }],
  ['[auth]\nenable_signup = "env(SIGNUP)"', { signup: "open" }],
  ["auth.enable_signup = false\nremotes.live.auth.enable_signup = true", { signup: "open" }],
  ['auth.enable_signup = false\nremotes.live.project_id = "a"', { signup: "closed" }],
  ['remotes.live.api.schemas = ["api"]', { exposedSchemas: ["public", "graphql_public", "api"] }],
  ['api.schemas = ["env(SCHEMA)"]', { exposedSchemas: ["public", "*"] }],
  ["db.major_version = 17\nremotes.live.db.major_version = 15", { postgresVersion: undefined }],
  ["db.major_version = 14", { postgresVersion: undefined }],
  [`${HOOK}\nenabled = false\nuri = "pg-functions://postgres/public/hook"`, { accessTokenHook: null }],
  [`${HOOK}\nenabled = true\nuri = "https://example.com/hook"`, { accessTokenHook: null }],
  [`${HOOK}\nenabled = true\nuri = "env(HOOK)"`, { accessTokenHook: undefined }],
])("%j gives %j", (text, expected) => {
  const settings = toml(text);
  for (const [key, value] of Object.entries(expected)) expect(settings[key]).toEqual(value);
});

test.each([
  ['{\n  "api": { "schemas": ["a" "b"] } }', "config.jsonc:2:28 is not valid JSON: comma expected"],
  ["[]", "config.jsonc:1:1 is not valid JSON: object expected"],
  ["[".repeat(100_000), "nested too deeply"],
  ['{ "api": {\n"schemas": "api" } }', "config.jsonc:2: schemas must be a list of names"],
])("a bad config is refused with its position (%#)", (text, message) => {
  expect(() => jsonc(text)).toThrow(message);
});

test.each(["supabase/", ""])("config.jsonc outranks config.toml in %j", (folder) => {
  const files = {
    "supabase/migrations/1.sql": "select 1",
    [`${folder}config.toml`]: 'api.schemas = ["old"]',
    [`${folder}config.jsonc`]: '{ "api": { "schemas": ["new"] } }',
  };
  const project = openProject(Object.entries(files).map(([path, text]) => ({ path, bytes: Buffer.from(text) })));
  expect(project).toMatchObject({ options: { exposedSchemas: ["public", "new"] }, files: [{ text: "select 1" }] });
});

test("a public bucket becomes SQL on its own line", () => {
  const text = "[storage.buckets.own]\npublic = false\n[storage.buckets.docs]\npublic = true";
  expect(readSupabaseConfig({ name: "config.toml", text }).buckets?.text).toMatch(
    /^\n\ninsert [^;]*'docs', true[^;]*;$/,
  );
});
