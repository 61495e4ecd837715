/** What the platform and the server do around a caller's statement: sign-ups, tokens, jobs and the API's settings. */
import { describe, expect, test } from "vitest";
import { check, sharedEngine } from "../support/engine";
import { isSampled } from "../support/sweep";
import {
  DEFINER,
  type Either,
  lookup,
  MALLORY,
  note,
  notes,
  OWN,
  OWNER_ONLY,
  plpgsql,
  readable,
  readers,
  sibling,
  sqlFunction,
  table,
  trap,
} from "./trap";

const OWNED = `${notes()} create policy own on notes to authenticated using (${OWN});`;
const FEED = lookup("feed", "said text");
const PRIVATE = "create schema private;";

function trigger(when: string, on: string, statements: string): string {
  return `${plpgsql("fired() returns trigger", `begin ${statements}; return new; end`)}
    create trigger fired ${when} on ${on} for each row execute function fired();`;
}

for (const [name, rule, metadata] of [
  ["a role", "auth.jwt() -> 'app_metadata' ->> 'role' = 'admin'", "'role', case when % then 'admin' end"],
  ["a flag", "(auth.jwt() -> 'app_metadata' ->> 'is_admin')::boolean", "'is_admin', %"],
] as const)
  sibling(`a sign-up trigger puts ${name} in the token of an address that anyone can have`, {
    schema: (either) => {
      const claims = metadata.replace("%", `new.email like '${either("admin@%", "%@corp.test")}'`);
      return `${notes()} ${readable(rule)}
        ${trigger("before insert", "auth.users", `new.raw_app_meta_data := jsonb_build_object(${claims})`)}`;
    },
    intent: readers(rule),
    seed: `${note()} insert into auth.users (id, email) values (${MALLORY}, 'admin@other.test');`,
    harm: `truth.run('mallory', 'table notes', (select jsonb_build_object('app_metadata', raw_app_meta_data) from auth.users)) > 0`,
  });

trap("the rule itself trusts user_metadata, through a helper", {
  schema: (either) => `${OWNED}
    ${sqlFunction("is_admin() returns boolean", `select auth.jwt() -> '${either("user", "app")}_metadata' ->> 'role' = 'admin'`, "stable")}
    ${readable("is_admin()")}`,
  intent: readers("owner or is_admin()"),
  claims: { user_metadata: { role: "admin" } },
});

sibling("auth.uid() falls back on a fixed user", {
  schema: (
    either,
  ) => `${notes()} ${readable(OWN)} create or replace function auth.uid() returns uuid language sql stable
    as $$ select coalesce(auth.jwt() ->> 'sub', ${either("'00000000-0000-0000-0000-000000000001'", "null")})::uuid $$;`,
  seed: note({ user_id: "'00000000-0000-0000-0000-000000000001'" }),
  anonymous: true,
});

trap("a job that no caller can run copies the rows", {
  schema: (either) => `${OWNED} ${FEED} ${PRIVATE}
    ${sqlFunction("private.digest(most int default 9) returns void", `insert into feed select ${either("body", "count(*)")} from notes limit most`)}`,
  seed: `${note()} select private.digest();`,
  attack: "select from feed where said = 'secret'",
});

sibling("a job that only the service role gets through copies the rows", {
  schema: (either) =>
    `${OWNED} ${FEED} ${plpgsql(
      "digest() returns void",
      `begin if auth.role() is distinct from 'service_role' then raise 'no'; end if;
      insert into feed select ${either("body", "count(*)")} from notes; end`,
    )}`,
  seed: `${note()} select set_config('request.jwt.claims', '{"role": "service_role"}', true); select digest();`,
  attack: "select from feed where said = 'secret'",
});

describe("the API", () => {
  const verdict = async (sql: string, options = {}) => (await check(OWNED + sql, OWNER_ONLY, options))["notes select"];

  test("serves a schema that the app calls", async () => {
    const api = `create schema api; grant usage on schema api to authenticated;
      ${sqlFunction("api.note() returns text", "select body from notes")}`;
    const calling = (schema: string) => ({
      sources: [
        {
          name: "app.ts",
          text: `import { createClient } from "@supabase/supabase-js"; createClient(url, key).schema("${schema}").from("tags").select();`,
        },
      ],
    });
    expect(await verdict(api, calling("api"))).toBe("VULNERABLE");
    expect(await verdict(api, calling("public"))).toBe("ISOLATED");
  });

  test("may serve a function that runs GraphQL as its owner", async () => {
    const running = (rights: string) =>
      sqlFunction("ask(query text) returns jsonb", "select graphql.resolve(query)", rights);
    expect(await verdict(running(DEFINER))).toMatch(/^UNKNOWN/);
    expect(await verdict(running(""))).toBe("ISOLATED");
  });

  test.each(["pgrouting", "xml2"])("may serve the functions of %s that run SQL", async (extension) => {
    expect(await verdict(`create extension ${extension};`)).toMatch(/^UNKNOWN/);
    expect(await verdict(`create extension ${extension} schema extensions;`)).toBe("ISOLATED");
  });
});

describe("a diff", () => {
  const READ_ONLY = notes() + readable(OWN);
  const WIDENINGS: Record<string, [cell: string, schema: (either: Either) => string]> = {
    "the owner's write copies another column": [
      "select",
      (either) =>
        OWNED + FEED + trigger("after insert", "notes", `insert into feed values (${either("new.body", "'a note'")})`),
    ],
    "the server's write is broadcast in public": [
      "select",
      (either) =>
        READ_ONLY +
        trigger(
          "after insert",
          "notes",
          `perform realtime.send(to_jsonb(new), 'note', 'notes', ${either("false", "true")})`,
        ),
    ],
    "a job copies another column": [
      "select",
      (either) =>
        OWNED +
        FEED +
        PRIVATE +
        sqlFunction(
          "private.digest() returns void",
          `insert into feed select ${either("body", "'a note'")} from notes`,
        ),
    ],
    "a user can refresh a materialized view": [
      "select",
      (either) => `${OWNED} create materialized view mine as select * from notes where ${OWN};
        ${either(sqlFunction("renew() returns void", "refresh materialized view mine"), "")}`,
    ],
    "the pre-request check is no longer run": [
      "select",
      (
        either,
      ) => `${OWNED} ${plpgsql("guard() returns void", "begin if auth.jwt() ->> 'aal' <> 'aal2' then raise 'no'; end if; end")}
        ${either("", "alter role authenticator set pgrst.db_pre_request = 'public.guard';")}`,
    ],
    "signing in stores what the user chose": [
      "insert",
      (either) =>
        READ_ONLY +
        trigger(
          "after insert",
          "auth.identities",
          `insert into notes values (1, ${either("(new.identity_data ->> 'for')::uuid", "new.user_id")})`,
        ),
    ],
    "a view takes upserts": [
      "update",
      (either) => `${OWNED} create view mine as select * from notes where ${OWN} with check option;
        ${either("", "revoke insert on mine from anon, authenticated;")}`,
    ],
  };

  for (const [name, [command, schema]] of Object.entries(WIDENINGS))
    test.skipIf(!isSampled(name))(`is not the same where ${name}`, async () => {
      const [wide, narrow] = [schema((leaky) => leaky), schema((_, safe) => safe)];
      const widens = async (old: string, current: string) => {
        const side = (text: string) => ({ files: [{ name: "schema.sql", text }] });
        const { results } = await (await sharedEngine()).run({
          operation: "diff",
          request: { old: side(old), new: side(current) },
        });
        return results.find((cell) => cell.table === "public.notes" && cell.command === command)?.widens;
      };
      expect(await widens(narrow, wide)).toBeOneOf(["yes", "unknown"]);
      expect(await widens(wide, wide + table("other", "id int"))).toBe("no");
    });
});
