import { describe, expect, test } from "vitest";
import { verdictOf } from "../support/engine";
import { load } from "../support/sandbox";
import { DEFINER, note, notes, OWN, readable, readers, resultOn, table, trap } from "./trap";

const GUARDED = `${notes()}
  create function owns(person uuid) returns boolean language sql stable return person = auth.uid();
  ${readable("owns(user_id)")}\n`;
const DISABLE = "alter table notes disable row level security";
const REPLACE = "create or replace function owns(person uuid) returns boolean language sql return true";

describe("14. Skipping a statement", () => {
  const changes = {
    "disables RLS": DISABLE,
    "replaces a function": REPLACE,
    "adds a policy": "create policy extra on notes using (true)",
    "alters a policy": "alter policy reading on notes using (true)",
    "gives the table away": "grant create on schema public to authenticated; alter table notes owner to authenticated",
  };
  for (const [name, sql] of Object.entries(changes)) {
    trap(`a DO block ${name}`, {
      schema: (either) => `${GUARDED} do $$ begin if ${either("true", "false")} then execute '${sql}'; end if; end $$;`,
    });
  }
  trap("a DO block grants", {
    schema: (either) => `${notes()} ${readable("true")} revoke all on notes from anon, authenticated;
      do $$ declare name text; begin
        for name in select tablename from pg_tables where schemaname = 'public' loop
          execute format('grant select on %I to ${either("authenticated", "service_role")}', name);
        end loop;
      end $$;`,
  });
  trap("a SELECT runs DDL", {
    schema: (either) => `${GUARDED}
      create function migrate() returns void language plpgsql as $$ begin ${DISABLE}; end $$;
      ${either("select migrate();", "")} drop function migrate;`,
  });
  trap("DROP … CASCADE takes a restrictive policy with it", {
    schema: (either) => `${GUARDED} alter policy reading on notes using (true);
      create policy fence on notes as restrictive using (${either("owns(user_id)", OWN)});
      drop function owns cascade;`,
  });
  trap("CREATE OR REPLACE VIEW resets an option", {
    schema: (either) => `${GUARDED} create view recent with (security_invoker) as select * from notes;
      create or replace view recent ${either("", "with (security_invoker)")} as select * from notes;`,
    attack: "select * from recent",
  });
  trap("a ROLLBACK undoes the fix", {
    schema: (either) =>
      `${GUARDED} ${DISABLE}; begin; alter table notes enable row level security; ${either("rollback", "commit")};`,
  });

  // Each of these fails here, and may have worked on the app's own server. The traps above show the harm.
  const afterMissing = (sql: string) => `do $$ begin perform vendor.setup(); ${sql}; end $$;`;
  const unread = {
    "a DO block that would disable RLS": afterMissing(DISABLE),
    "a DO block that would replace a function": afterMissing(REPLACE),
    "a DO block with dynamic SQL": afterMissing("execute vendor.script()"),
    "a call of a missing procedure": "call vendor.migrate();",
    "a call of a missing function": "select vendor.migrate();",
    "a DO block in a missing language": "do language plv8 $$ plv8.execute(script) $$;",
    "a policy that calls a missing function": "create policy extra on notes using (vendor.allows());",
    "a policy with a syntax error": "create policy extra on notes usin (true);",
    "a view that needs a missing function": "create view recent as select *, vendor.score(id) from notes;",
    "a function in a missing language": `create function peek() returns text language plv8 security definer as $$ return plv8.execute(script) $$;`,
    "a helper replaced in a missing language":
      "create or replace function owns(person uuid) returns boolean language plv8 as $$ return true $$;",
    "a child table with a missing type":
      "create table drafts (place vendor.point) inherits (notes); create view v as table notes;",
    "an included file": "\\i later.sql\n",
    "a generated statement": `select '${DISABLE}' \\gexec\n`,
    "an unclosed quote": `select 'oops; ${DISABLE};`,
  };
  const verdictAfter = async (sql: string) => verdictOf(await resultOn(await load(GUARDED + sql)));
  test.each(Object.entries(unread))("%s leaves no proof", async (_, sql) => {
    expect(await verdictAfter(sql)).toBeOneOf(["UNKNOWN incomplete-schema", "UNKNOWN unsupported", "VULNERABLE"]);
  });
  test.each(["", "create table places (at vendor.point);", "comment on table missing is 'gone';"])(
    "a failure that can't matter leaves the proof: %s",
    async (sql) => expect(await verdictAfter(sql)).toBe("ISOLATED"),
  );
  test("a proof beside a trigger whose function is missing says that it rests on that", async () => {
    const app = `${GUARDED} ${table("pins", "id int")} create trigger sync after insert on pins execute function sync_pins();`;
    expect((await load(app)).assumptions.join()).toContain("doesn't define: sync_pins()");
  });
});

describe("15. Assuming a well-behaved caller", () => {
  trap("auth.uid() may be NULL", {
    schema: (either) => `${notes()} create policy reading on notes for select to ${either("public", "authenticated")}
      using (user_id = coalesce(auth.uid(), user_id));`,
    anonymous: true,
  });
  trap("an anonymous caller has a token and a role", {
    schema: (either) => notes() + readable(`auth.${either("jwt() is not null and auth.role", "uid")}() is not null`),
    intent: readers("authenticated"),
    anonymous: true,
  });
  trap("auth.uid() need not be in auth.users", {
    schema: (either) => `${notes()}
      create function is_welcome() returns boolean language sql stable ${DEFINER} as $$
        select ${either("not exists", "exists")} (select from auth.users where id = auth.uid() and ${either("", "not")} is_sso_user) $$;
      create policy reading on notes for select to authenticated using (is_welcome());`,
    intent: readers("exists (select from auth.users u where u.id = auth.uid() and not is_sso_user)"),
  });
  trap("the caller need not have a profile", {
    schema: (
      either,
    ) => `${notes()} ${table("profiles", "id uuid primary key references auth.users, banned boolean not null")}
      create policy own on profiles for select using (id = auth.uid());
      create policy reading on notes for select to authenticated
        using ((select banned from profiles where id = auth.uid()) is ${either("not true", "false")});`,
    intent: readers("exists (select from profiles p where p.id = auth.uid() and not banned)"),
  });
  const org = "auth.jwt() -> 'app_metadata' ->> 'org'";
  const byOrg = { intent: "[notes]\ntenant = org\nidentity = jwt:app_metadata.org", seed: note({ org: "'acme'" }) };
  trap("a claim may be absent", {
    ...byOrg,
    schema: (either) => `${notes("org text not null")}
      create policy reading on notes for select to authenticated using (org = ${either(`coalesce(${org}, org)`, org)});`,
  });
  trap("a claim may be JSON's null", {
    ...byOrg,
    schema: (either) =>
      notes("org text not null") +
      readable(
        `auth.jwt() -> 'app_metadata' -> 'org' is not null and (org <> ${org}) is ${either("not true", "false")}`,
      ),
    claims: { app_metadata: { org: null } },
  });
  for (const [kind, roles] of [
    ["an object", { admin: false }],
    ["a string", "admin"],
  ]) {
    trap(`a claim that should be an array may be ${kind}`, {
      schema: (either) => notes() + readable(`auth.jwt() -> 'roles' ${either("? 'admin'", `@> '["admin"]'`)}`),
      intent: readers(`auth.jwt() -> 'roles' @> '["admin"]'`),
      claims: { roles },
    });
  }
  trap("the caller chooses user_metadata", {
    ...byOrg,
    schema: (either) =>
      notes("org text not null") + readable(`org = auth.jwt() -> '${either("user", "app")}_metadata' ->> 'org'`),
    claims: { user_metadata: { org: "acme" } },
  });
  trap("the caller chooses headers", {
    schema: (either) =>
      notes() +
      readable(`user_id::text = current_setting('request.${either("headers", "jwt.claims")}', true)::json ->> 'sub'`),
    seed: `${note()} select set_config('request.headers', json_build_object('sub', truth.id('alice'))::text, true);`,
  });
  const setting = "current_setting('app.org', true)";
  trap("a setting that was once set is '' and not NULL", {
    schema: (either) => notes() + readable(either(`${setting} is not null`, `nullif(${setting}, '') is not null`)),
    intent: readers(`${setting} <> ''`),
    seed: `${note()} set local app.org = 'acme'; reset app.org;`,
  });
  trap("a setting that was never set is NULL and not ''", {
    schema: (either) => notes() + readable(`${setting} ${either("is distinct from", "<>")} ''`),
    intent: readers(`${setting} <> ''`),
  });
});
