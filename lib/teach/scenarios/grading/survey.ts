/** A snapshot of the starting project, to check that an answer preserves it. */

import { qualifiedName, quoteIdent } from "../../../core/sql/quote";
import type { CheckRequest } from "../../../core/types";
import { must } from "../../../core/unreachable";
import { isTable } from "../../../program/intent/names";
import { tableName } from "../../../schema/catalog/lookup";
import type { Catalog, Column, Relation, Routine } from "../../../schema/catalog/types";
import type { Database } from "../../../schema/connection";
import type { LoadedSchema } from "../../../schema/database/load";
import type { EngineContext } from "../../../schema/engine-context";
import { errorsIn, type Objection } from "../checks";
import { unloggedIn } from "./durability";
import { failingSmokeTests } from "./smoke-tests";

export type SurveyedRow = Readonly<Record<string, string | null>>;

export interface SurveyedTable extends Pick<Relation, "schema" | "name"> {
  readonly columns: readonly string[];
  /** The columns whose values are the same in every load. */
  readonly compared: readonly string[];
  readonly rows: readonly SurveyedRow[];
  /** Each column's default, as SQL. */
  readonly defaults: Readonly<Record<string, string>>;
}

/** A constraint, a unique index or a column's type. */
export interface Restriction {
  readonly table: string;
  readonly definition: string;
  readonly columns: readonly string[];
}

export interface Survey {
  readonly errors: readonly Objection[];
  readonly tables: readonly SurveyedTable[];
  /** The definitions of the platform's functions, by signature. */
  readonly platformRoutines: Readonly<Record<string, string>>;
  readonly roles: readonly string[];
  readonly operatorsAndCasts: readonly string[];
  readonly restrictions: readonly Restriction[];
  readonly settings: readonly string[];
  readonly platformRoles: readonly string[];
  readonly unlogged: readonly string[];
  readonly nonCallers: readonly string[];
  /** The names of the smoke tests that fail on the starting project. */
  readonly failingSmokeTests: readonly string[];
}

const PLATFORM_SCHEMAS = ["auth", "storage", "realtime"];
const DIFFERS_BY_LOAD = /\b(now|\w*random\w*|uuid_generate_\w+|uuidv\d|\w+_timestamp|current_date)\b/i;

export async function surveyProject(engineContext: EngineContext, request: CheckRequest): Promise<Survey> {
  const loaded = await engineContext.load(request);
  const { db, catalog, diagnostics } = loaded;
  const tables: SurveyedTable[] = [];
  for (const table of catalog.relations.values()) {
    if (!isTable(table) || table.origin === "system") continue;
    const names = (columns: readonly Column[]): string[] => columns.map(({ name }) => name);
    const compared = names(table.columns.filter((column) => !DIFFERS_BY_LOAD.test(column.default?.sql ?? "")));
    const rows = table.hasRows ? await tableRows(db, table, compared) : [];
    const defaults = Object.fromEntries(table.columns.flatMap((it) => (it.default ? [[it.name, it.default.sql]] : [])));
    tables.push({ schema: table.schema, name: table.name, columns: names(table.columns), compared, rows, defaults });
  }
  return {
    errors: errorsIn(diagnostics),
    tables,
    platformRoutines: platformRoutines(catalog),
    roles: [...catalog.roles.keys()],
    operatorsAndCasts: await operatorsAndCastsIn(db),
    restrictions: await restrictionsIn(db),
    settings: await settingsIn(db),
    platformRoles: await platformRolesIn(loaded),
    unlogged: await unloggedIn(db),
    nonCallers: await nonCallersIn(db),
    failingSmokeTests: (await failingSmokeTests(loaded, engineContext.supervision, tables)).map(
      ({ smokeTest }) => smokeTest,
    ),
  };
}

export function tableRows(db: Database, table: Relation, columns: readonly string[]): Promise<readonly SurveyedRow[]> {
  return db.rows(`select ${columns.map(quoteIdent).join(", ")} from ${qualifiedName(table)}`);
}

export function platformRoutines({ routines, types }: Catalog): Record<string, string> {
  const signature = (routine: Routine): string =>
    `${tableName(routine)}(${routine.parameters.map(({ type }) => types.get(type)?.name).join(", ")})`;
  return Object.fromEntries(
    [...routines.values()]
      .filter(({ schema }) => PLATFORM_SCHEMAS.includes(schema))
      .map((routine) => [signature(routine), routine.source?.definition ?? routine.language]),
  );
}

/** Operators and casts that belong to no extension. They could change what the intent's SQL means. */
export async function operatorsAndCastsIn(db: Database): Promise<string[]> {
  const rows = await db.rows(`
    select pg_catalog.pg_describe_object(class, id, 0) as name from (
      select tableoid, oid from pg_catalog.pg_operator union all select tableoid, oid from pg_catalog.pg_cast
    ) objects (class, id)
    where id >= 16384
      and not exists (select from pg_catalog.pg_depend where classid = class and objid = id and deptype in ('e', 'i'))`);
  return rows.flatMap(({ name }) => name ?? []);
}

/** What ALTER ROLE and ALTER DATABASE have set for later sessions. */
export async function settingsIn(db: Database): Promise<string[]> {
  const rows = await db.rows(`
    select setting || ' for ' || coalesce(nullif(setrole, 0)::regrole::text, 'every role') as name
    from pg_catalog.pg_db_role_setting, pg_catalog.unnest(setconfig) setting`);
  return rows.flatMap(({ name }) => name ?? []);
}

/** The memberships and attributes of the platform's roles that no proof covers, each as a sentence. */
export async function platformRolesIn({ db, catalog }: LoadedSchema): Promise<string[]> {
  const rows = await db.rows(`
    select pg_catalog.pg_get_userbyid(member) as role, pg_catalog.pg_get_userbyid(roleid) as other,
      'is a member of ' || pg_catalog.pg_get_userbyid(roleid) as fact from pg_catalog.pg_auth_members
    union select rolname, rolname, 'can log in' from pg_catalog.pg_roles where rolcanlogin
    union select rolname, rolname, 'bypasses row-level security' from pg_catalog.pg_roles
      where rolbypassrls and rolname = 'service_role'
    order by role, fact`);
  const originOf = (role: string | null | undefined): string | undefined => catalog.roles.get(role ?? "")?.origin;
  return rows
    .filter(({ role, other }) => originOf(role) === "platform" && originOf(other) !== "app")
    .map(({ role, fact }) => `${role} ${fact}`);
}

/** Event triggers and login roles, which act on the database without being callers. */
export async function nonCallersIn(db: Database): Promise<string[]> {
  const rows = await db.rows(`
    select 'The event trigger ' || evtname as name from pg_catalog.pg_event_trigger
    union all select 'The login role ' || rolname from pg_catalog.pg_roles where rolcanlogin`);
  return rows.flatMap(({ name }) => name ?? []);
}

/** A unique index that holds the whole primary key refuses nothing more, and is left out. */
export async function restrictionsIn(db: Database): Promise<Restriction[]> {
  const rows = await db.rows(`
    with tables as (
      select c.oid, nspname || '.' || relname as name from pg_class c join pg_namespace n on n.oid = relnamespace
      where c.oid >= 16384 and relkind in ('r', 'p') and (nspname <> all ('{${PLATFORM_SCHEMAS}}') or relname in ('objects', 'messages'))
    ), restrictions (name, id, definition, numbers) as (
      select name, t.oid, pg_get_constraintdef(c.oid), conkey from tables t join pg_constraint c on conrelid = t.oid
      where contype in ('c', 'f', 'n', 'p', 'x')
      union all select name, t.oid, regexp_replace(pg_get_indexdef(indexrelid), '^.*? USING \\w+ ', 'UNIQUE '),
        case when indexprs is null then indkey::int2[] end
      from tables t join pg_index on indrelid = t.oid
      where indisunique
        and not exists (select from pg_constraint where conrelid = t.oid and contype = 'p' and conkey <@ indkey::int2[])
      union all select name, t.oid, attname || ' ' || format_type(atttypid, atttypmod), array[attnum]
      from tables t join pg_attribute on attrelid = t.oid where attnum > 0 and not attisdropped
    )
    select json_build_object('table', name, 'definition', definition, 'columns',
      array(select attname from pg_attribute where attrelid = id and attnum = any (numbers))) as value
    from restrictions`);
  return rows.map(({ value }) => JSON.parse(must(value)));
}
