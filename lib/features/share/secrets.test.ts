import { expect, test } from "vitest";
import { findSecrets } from "./secrets";

const filler = "a1B2".repeat(8);
const found = (text: string) => findSecrets([{ name: "schema.sql", text: `select 1;\n${text}` }]);

test.each([
  [`headers := '{"Authorization": "Bearer eyJ${filler}.eyJ${filler}.${filler}"}'`, "a signed token (JWT)"],
  [`select 'sb_secret_${filler}'`, "a Supabase key"],
  [`select 'sk_live_${filler}'`, "an API key"],
  [`select dblink('postgres://app:${filler}@db.example.com/app')`, "an address with a password"],
  [`create role app login password '${filler}'`, "a password"],
  [`select vault.create_secret('${filler}', 'mailer')`, "a secret"],
  [`alter database app set app.jwt_secret to '${filler}'`, "a secret"],
])("%s", (text, kind) => {
  expect(found(text)).toMatchObject([{ kind, location: { line: 2 } }]);
  expect(found(text)[0]?.hint.length).toBeLessThan(10);
});

test.each([
  "create table keys (api_key text, password text not null, token uuid default gen_random_uuid())",
  "select 'Bearer ' || current_setting('app.service_key')",
  "create policy p on tasks using (slug = 'task-with-a-rather-long-name')",
  "select 'https://example.com:8080/path@2x'",
])("%s holds no key", (text) => {
  expect(found(text)).toEqual([]);
});
