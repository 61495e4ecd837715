/** Claims that the schema lets a caller choose. Each leak is replayed, and its twin proved, with an intent and with none. */

import { describe, expect, test } from "vitest";
import { analyse, findingOn, verdictsOf } from "../support/engine";
import { isSampled } from "../support/sweep";
import { DEFINER, type Either, table } from "./trap";

const ORG = "auth.jwt() -> 'app_metadata' ->> 'org'";
const notes = (
  rule: string,
  column = "org text",
) => `${table("notes", `id int primary key, ${column} not null, body text`)}
  create policy reading on notes for select to authenticated using (${rule});`;
const profiles = (editable: string) => `create type rank as enum ('member', 'admin');
  ${table("profiles", "id uuid primary key references auth.users, name text, org text, role rank not null default 'member', extra jsonb")}
  create policy own on profiles to authenticated using (id = auth.uid());
  revoke all on profiles from anon, authenticated; grant select, update (${editable}) on profiles to authenticated;`;
const hook = (body: string) => `create function issue(event jsonb) returns jsonb language plpgsql stable as $$
  declare claims jsonb := event -> 'claims'; me profiles;
  begin select * into me from profiles where id = (event ->> 'user_id')::uuid; ${body} return jsonb_set(event, '{claims}', claims); end $$;
  revoke execute on function issue from public, anon, authenticated; grant execute on function issue to supabase_auth_admin;`;
const trigger = (when: string, on: string, body: string) =>
  `create function copy() returns trigger language plpgsql ${DEFINER} as $$ begin ${body}; return new; end $$;
  create trigger copy ${when} on ${on} for each row execute function copy();`;
const merged = (key: string, value: string) =>
  `coalesce(raw_app_meta_data, '{}') || jsonb_build_object('${key}', ${value})`;
const members = (open: string) => `${table("members", "user_id uuid not null references auth.users, org text not null")}
  create policy leaving on members for delete using (user_id = auth.uid()); ${open}`;
const JOINING = "create policy joining on members for insert with check (user_id = auth.uid());";

const SCENARIOS: Record<
  string,
  { rule: string; column?: string; before?: string; schema: (either: Either) => string }
> = {
  "a function sets another key, or this one": {
    rule: `org::text = ${ORG}`,
    column: "org uuid",
    schema: (either) => `create function choose(wanted uuid) returns void language sql ${DEFINER} as $$
      update auth.users set raw_app_meta_data = jsonb_set(coalesce(raw_app_meta_data, '{}'), '{${either("org", "theme")}}', to_jsonb(wanted))
      where id = auth.uid() $$;`,
  },
  "a function merges the caller's object": {
    rule: `org = ${ORG}`,
    schema: (either) => `create function save(patch jsonb) returns void language sql ${DEFINER} as $$
      update auth.users set raw_app_meta_data = raw_app_meta_data || (${either("patch", "patch - 'org'")}) where id = auth.uid() $$;`,
  },
  "a switch checks a membership that anyone can make": {
    rule: `org = ${ORG}`,
    schema: (either) => `${members(either(JOINING, ""))}
      create function switch(wanted text) returns void language sql ${DEFINER} as $$
      update auth.users set raw_app_meta_data = ${merged("org", "wanted")}
      where id = auth.uid() and exists (select from members where user_id = auth.uid() and org = wanted) $$;`,
  },
  "a switch checks a membership of any tenant": {
    rule: `org = ${ORG}`,
    schema: (either) => `${members("")}
      create function switch(wanted text) returns void language sql ${DEFINER} as $$
      update auth.users set raw_app_meta_data = ${merged("org", "wanted")}
      where id = auth.uid() and exists (select from members where user_id = auth.uid() ${either("", "and org = wanted")}) $$;`,
  },
  "a hook passes on the tenant that a member picks": {
    rule: "org = auth.jwt() ->> 'org'",
    schema: (either) =>
      members("") +
      profiles("org") +
      hook(`if exists (select from members m where m.user_id = me.id ${either("", "and m.org = me.org")})
        then claims := jsonb_set(claims, '{org}', to_jsonb(me.org)); end if;`),
  },
  "a sign-up trigger rewrites the new account": {
    rule: "auth.jwt() -> 'app_metadata' ->> 'role' = 'admin'",
    schema: (either) =>
      trigger(
        "before insert",
        "auth.users",
        `new.raw_app_meta_data := coalesce(new.raw_app_meta_data, '{}') || jsonb_build_object('role', ${either("new.raw_user_meta_data ->> 'role'", "'member'")})`,
      ),
  },
  "a sign-up trigger updates the new account": {
    rule: `org = ${ORG}`,
    schema: (either) =>
      trigger(
        "after insert",
        "auth.users",
        `update auth.users set raw_app_meta_data = ${merged(either("org", "name"), "new.raw_user_meta_data -> 'wish'")} where id = new.id`,
      ),
  },
  "a trigger copies the profile to the account": {
    rule: "(current_setting('request.jwt.claims', true)::jsonb #>> '{app_metadata,role}') = 'admin'",
    schema: (either) =>
      profiles(either("role", "name")) +
      trigger(
        "after update",
        "profiles",
        `if new.role <> old.role then update auth.users set raw_app_meta_data = ${merged("role", "new.role")} where id = new.id; end if`,
      ),
  },
  "a hook copies a role": {
    rule: "auth.jwt() ->> 'user_role' = 'admin'",
    schema: (either) =>
      profiles(either("role", "name")) +
      hook(`if me.role is not null then claims := jsonb_set(claims, '{user_role}', to_jsonb(me.role));
        else claims := jsonb_set(claims, '{user_role}', 'null'); end if;`),
  },
  "a hook copies a role within a tenant that the caller can't choose": {
    rule: `org = ${ORG} and auth.jwt() -> 'app_metadata' ->> 'role' = 'admin'`,
    schema: (either) =>
      profiles(either("role", "name")) +
      hook(`claims := jsonb_set(claims, '{app_metadata}',
        coalesce(claims -> 'app_metadata', '{}') || jsonb_build_object('org', me.org, 'role', me.role));`),
  },
  "a hook promotes user_metadata": {
    rule: "org = auth.jwt() ->> 'org'",
    schema: (either) =>
      profiles("name") +
      hook(
        `claims := claims || jsonb_build_object('org', me.org, '${either("org", "theme")}', claims -> 'user_metadata' ->> 'wish');`,
      ),
  },
  "a hook lists memberships": {
    rule: "org_id in (select jsonb_array_elements_text(auth.jwt() -> 'orgs'))",
    column: "org_id text",
    schema: (either) =>
      profiles("name") +
      members(either(JOINING, "")) +
      hook(`claims := jsonb_set(claims, '{orgs}',
        coalesce((select jsonb_agg(org) from members where user_id = (event ->> 'user_id')::uuid), '[]'));`),
  },
  "a hook maps memberships to roles": {
    rule: "auth.jwt() -> 'orgs' ->> org::text = 'editor'",
    column: "org uuid",
    schema: (either) =>
      `${profiles("name")} ${table("seats", "user_id uuid, org uuid, role text, primary key (user_id, org)")}
      create policy own on seats for ${either("update", "delete")} using (user_id = auth.uid());` +
      hook(`claims := claims || jsonb_build_object('orgs',
        (select coalesce(jsonb_object_agg(org, role), '{}') from seats where user_id = (event ->> 'user_id')::uuid));`),
  },
  "a view reads the claim that a function sets": {
    rule: "org in (select my_org.org from my_org)",
    before:
      "create view my_org as select current_setting('request.jwt.claims', true)::jsonb #>> '{app_metadata,org}' as org;",
    schema: (either) => `create function choose(wanted text) returns void language sql ${DEFINER} as $$
      update auth.users set raw_app_meta_data = ${merged(either("org", "theme"), "wanted")} where id = auth.uid() $$;`,
  },
  "auth.uid() is redefined": {
    rule: "user_id = auth.uid()",
    column: "user_id uuid",
    schema: (either) => `create or replace function auth.uid() returns uuid language sql stable as $$
      select coalesce(auth.jwt() -> '${either("user", "app")}_metadata' ->> 'act_as', auth.jwt() ->> 'sub')::uuid $$;`,
  },
};

describe.each(Object.entries(SCENARIOS).filter(([name]) => isSampled(name)))(
  "%s",
  (_name, { rule, column, before = "", schema }) => {
    const declared = `[notes]\nselect = ${rule}\n`;
    test.each([
      ["an intent", declared],
      ["none", undefined],
    ])("with %s", async (_, intent) => {
      const verdict = async (either: Either) => {
        const { results, diagnostics } = await analyse(before + notes(rule, column) + schema(either), intent);
        expect(diagnostics).toEqual([]);
        const cell = results.find(({ table, command }) => table === "public.notes" && command === "select");
        return [cell?.verdict, cell?.detail].filter(Boolean).join(": ");
      };
      expect([await verdict((leaky) => leaky), await verdict((_, safe) => safe)]).toEqual(["VULNERABLE", "ISOLATED"]);
    });
  },
);

test("a second account sets the claim that nobody may set for themselves", async () => {
  const assign = `create function assign(who uuid, wanted text) returns void language sql ${DEFINER} as $$
    update auth.users set raw_app_meta_data = ${merged("org", "wanted")} where id = who and who <> auth.uid() $$;`;
  const report = await analyse(notes(`org = ${ORG}`) + assign, `[notes]\nselect = org = ${ORG}\n`);
  expect(verdictsOf(report)["notes select"]).toBe("VULNERABLE");
});

describe("a hook", () => {
  const COPYING =
    notes("org = auth.jwt() ->> 'org'") +
    profiles("org") +
    hook("claims := claims || jsonb_build_object('org', me.org);");

  test("counts only if the config, where there is one, names it", async () => {
    const named = await analyse(COPYING, undefined, { accessTokenHook: "public.issue" });
    expect(findingOn(named, "notes select")?.witness?.steps[0]).toMatchObject({ refreshes_token: true });
    expect(verdictsOf(await analyse(COPYING, undefined, { accessTokenHook: null }))["notes select"]).toBe("ISOLATED");
  });

  test("that lets users choose their database role withholds every proof", async () => {
    const verdict = async (editable: string) =>
      verdictsOf(
        await analyse(notes("false") + profiles(editable) + hook("claims := claims || coalesce(me.extra, '{}');")),
      )["notes select"];
    expect(await verdict("extra")).toBe("UNKNOWN unsupported");
    expect(await verdict("name")).toBe("ISOLATED");
  });
});

describe("against a declared rule", () => {
  const IS_ADMIN = `org = ${ORG} and auth.jwt() -> 'app_metadata' ->> 'role' = 'admin'`;
  const BY_SETTING = "org = current_setting('app.org', true)";
  const definer = (signature: string, body: string) =>
    `create function ${signature} returns void language sql ${DEFINER} as $$ ${body} $$;`;
  const leaks: Record<string, [verdict: string, rule: string, schema: (either: Either) => string]> = {
    "a member picks their own rank": [
      "VULNERABLE",
      IS_ADMIN,
      (either) =>
        `${members("")} alter table members add role text; ${definer(
          "switch(wanted text, rank text)",
          `update auth.users set raw_app_meta_data = jsonb_build_object('org', wanted, 'role', rank) where id = auth.uid()
        and exists (select from members where user_id = auth.uid() and org = wanted ${either("", "and role = rank")})`,
        )}`,
    ],
    "an admin of one tenant switches to another": [
      "VULNERABLE",
      `org = ${ORG}`,
      (either) =>
        `${members("")} alter table members add role text; ${definer(
          "switch(wanted text)",
          `update auth.users set raw_app_meta_data = ${merged("org", "wanted")} where id = auth.uid()
        and exists (select from members where user_id = auth.uid() and role = 'admin' ${either("", "and org = wanted")})`,
        )}`,
    ],
    "an anonymous account marks itself permanent": [
      "VULNERABLE",
      "auth.jwt() ->> 'is_anonymous' = 'false'",
      (either) =>
        definer(
          "upgrade()",
          `update auth.users set ${either("is_anonymous", "is_sso_user")} = false where id = auth.uid()`,
        ),
    ],
    "a guard lets visitors set anyone's claim": [
      "VULNERABLE",
      `org = ${ORG}`,
      (either) =>
        definer(
          "assign(who uuid, wanted text)",
          `update auth.users set raw_app_meta_data = ${merged(either("org", "theme"), "wanted")} where id = who and auth.uid() is null`,
        ),
    ],
    "signing in copies the profile to the account": [
      "VULNERABLE",
      `org = ${ORG}`,
      (either) =>
        profiles(either("org", "name")) +
        trigger(
          "before update",
          "auth.users",
          "new.raw_app_meta_data := jsonb_build_object('org', (select org from profiles where id = new.id))",
        ),
    ],
    "a hook gives a database role by a column that users set": [
      "UNKNOWN unsupported",
      "false",
      (either) =>
        profiles(either("role", "name")) +
        hook(`if me.role = 'admin' then claims := jsonb_set(claims, '{role}', '"service_role"'); end if;`),
    ],
    "the pre-request function copies the profile to a setting": [
      "UNKNOWN unsupported",
      BY_SETTING,
      (either) => `${profiles(either("org", "name"))} create schema private;
        alter role authenticator set pgrst.db_pre_request = '"private"."before"';
        create function private.before() returns void language plpgsql ${DEFINER} as $$
        begin perform set_config('app.org', (select org from profiles where id = auth.uid()), true); end $$;`,
    ],
    "a function leaves a setting on the connection": [
      "UNKNOWN unsupported",
      BY_SETTING,
      (either) => `create function choose(wanted text) returns void language plpgsql as $$
        begin perform set_config('app.org', wanted, ${either("false", "true")}); end $$;`,
    ],
  };
  test.each(Object.entries(leaks).filter(([name]) => isSampled(name)))("%s", async (_, [verdict, rule, schema]) => {
    const verdictOn = async (either: Either) =>
      verdictsOf(await analyse(notes(rule) + schema(either), `[notes]\nselect = ${rule}\n`))["notes select"];
    expect(await verdictOn((leaky) => leaky)).toBe(verdict);
    expect(await verdictOn((_, safe) => safe)).toBe("ISOLATED");
  });
});

test("a setting that the pre-request function copies from a header withholds the proof", async () => {
  const rule = "org = current_setting('app.org', true)";
  const verdict = async (source: string) => {
    const app = `${notes(rule)} create schema private; alter role authenticator set pgrst.db_pre_request = 'private.before';
      create function private.before() returns void language sql as $$ select set_config('app.org', ${source}, true) $$;`;
    return verdictsOf(await analyse(app, `[notes]\nselect = ${rule}\n`))["notes select"];
  };
  expect(await verdict("current_setting('request.headers')::json ->> 'org'")).toBe("UNKNOWN unsupported");
  expect(await verdict(ORG)).toBe("ISOLATED");
});
