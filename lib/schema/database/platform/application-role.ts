/** Plain Postgres apps often keep their roles and grants out of their migrations. Somebody still queries the tables. */

import { FIRST_USER_OID } from "../../catalog/query";
import type { Database } from "../../connection";

const ROLE = "application";

export const APPLICATION_ROLE_ASSUMPTION = `The SQL has no roles, so the app is taken to connect as one ordinary role, called "${ROLE}" here, which may read and write every table and owns none. An app that connects as the tables' owner bypasses row-level security unless it is forced, and a superuser always does.`;

const HAS_ORDINARY_ROLE = `select from pg_catalog.pg_roles
  where oid >= ${FIRST_USER_OID} and not (rolsuper or rolbypassrls)`;

export const CREATE_APPLICATION_ROLE = `do $$
declare name text;
begin
  if exists (select from pg_catalog.pg_roles where rolname = '${ROLE}') then return; end if;
  create role ${ROLE};
  for name in select nspname from pg_catalog.pg_namespace where nspname !~ '^(pg_|information_schema$)' loop
    execute pg_catalog.format('grant usage on schema %1$I to ${ROLE};
      grant select, insert, update, delete on all tables in schema %1$I to ${ROLE};
      grant usage on all sequences in schema %1$I to ${ROLE}', name);
  end loop;
  alter default privileges grant select, insert, update, delete on tables to ${ROLE};
  alter default privileges grant usage on sequences to ${ROLE};
end $$`;

/** Creates the application's role if the loaded SQL has no ordinary role, and returns whether it did. */
export async function assumeApplicationRole(db: Database): Promise<boolean> {
  return (await db.rows(HAS_ORDINARY_ROLE)).length === 0 && (await db.run(CREATE_APPLICATION_ROLE)).ok;
}

/** The statements that a script needs before it can act as a role. The user's server lacks the assumed one. */
export function statementsToAssume(role: string): string[] {
  return role === ROLE ? [`${CREATE_APPLICATION_ROLE};`] : [];
}
