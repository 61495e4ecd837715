/** ALTER DATABASE and ALTER ROLE can give new connections another search path. The sandbox never reconnects. */

import { quoteLiteral } from "../../core/sql/quote";
import { FIRST_USER_OID } from "../catalog/query";
import type { Omission } from "../input/forms/notes";
import type { LoadStep } from "./plan";
import type { SandboxSession } from "./session";

export const SETS_DEFAULT_PATH = /\balter\s+(database|role|user)\b[^;]*\bsearch_path\b/i;

const PATHS = `
  select setrole, setdatabase, pg_catalog.substr(setting, 13) as path
  from pg_catalog.pg_db_role_setting, pg_catalog.unnest(setconfig) setting where setting like 'search_path=%'`;

/** Sets the search path that the next migration's connection would start with. */
export async function adoptDefaultPath(session: SandboxSession): Promise<void> {
  await session.run(`select pg_catalog.set_config('search_path', path || ', extensions', false) from (
    ${PATHS} and setrole in (0, 'postgres'::pg_catalog.regrole) order by setrole desc, setdatabase desc limit 1) chosen`);
}

/** Makes functions resolve names by the callers' search path. Returns an omission if the callers' paths differ. */
export async function followCallersPath(session: SandboxSession, steps: readonly LoadStep[]): Promise<Omission[]> {
  const [path, ...others] = await pathsOfCallers(session);
  const pinned = path === undefined || [path, ...others].every(isDefault) ? 0 : await pinPath(session, path);
  const location = steps.findLast(({ statement }) => SETS_DEFAULT_PATH.test(statement.text))?.statement.location;
  if (others.length === 0 || pinned === 0 || !location) return [];
  const message =
    "The roles have different search paths, so a name in a function may mean different things. Give each function a `set search_path`.";
  return [{ message, location, table: null }];
}

const isDefault = (path: string): boolean => /^("\$user", )?public(, extensions)?$/.test(path);

/** The different paths that the app's own roles would connect with. */
async function pathsOfCallers(session: SandboxSession): Promise<string[]> {
  const rows = await session.rows(`with paths as (${PATHS})
    select distinct coalesce((
      select path from paths where setrole in (0, role.oid) order by setrole desc, setdatabase desc limit 1
    ), 'public') as path
    from pg_catalog.pg_roles role
    where role.oid >= ${FIRST_USER_OID} and not (rolsuper or rolbypassrls)
      and (rolcanlogin or role.oid in (select setrole from paths) or not exists (select from paths where setrole <> 0))`);
  return rows.flatMap(({ path }) => path ?? []);
}

/**
 * Sets `search_path` on each function that has none, so that proofs and replays resolve its names as callers do.
 * A function is left alone if another function with its own `search_path` names it, because it may inherit that path.
 */
async function pinPath(session: SandboxSession, path: string): Promise<number> {
  const routines = await session.rows(`set local search_path = pg_catalog, pg_temp;
    with own as (
      select p.oid, proname, prosrc, prosqlbody, coalesce(array_to_string(proconfig, ' ') like '%search_path=%', false) as pinned
      from pg_proc p join pg_language l on l.oid = prolang
      where p.oid >= ${FIRST_USER_OID} and lanname in ('sql', 'plpgsql')
        and not exists (select from pg_depend where classid = 'pg_proc'::regclass and objid = p.oid and deptype = 'e'))
    select oid::regprocedure as name from own
    where not pinned and prosqlbody is null
      and not exists (select from own caller where caller.pinned and strpos(lower(caller.prosrc), lower(own.proname)) > 0)`);
  const changes = routines.map(({ name }) => `alter routine ${name} set search_path from current;`);
  await session.rows(`select set_config('search_path', ${quoteLiteral(path)}, true); ${changes.join("\n")}`);
  return routines.length;
}
