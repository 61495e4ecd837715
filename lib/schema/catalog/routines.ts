import { type Authorship, FIRST_USER_OID, granteesOf, membership, type Reader, selectRows, xminOf } from "./query";
import type { Origin, Parameter, Routine } from "./types";

/** The version that marks an extension as one of our stand-ins. */
export const STAND_IN_VERSION = "stand-in";

export interface RoutineRow extends Omit<Routine, "origin" | "parameters" | "settings" | "location" | "bodyLine"> {
  readonly types: readonly number[];
  readonly names: readonly string[] | null;
  readonly modes: readonly string[] | null;
  readonly config: readonly string[] | null;
  /** `prosrc`, which for a compiled routine is its symbol. */
  readonly body: string;
  readonly definedBy: number | null;
}

const MODES: Readonly<Record<string, Parameter["mode"]>> = { o: "out", b: "inout", v: "variadic", t: "table" };

/**
 * Each CREATE OR REPLACE rewrites a routine's dependency on its schema, and GRANT doesn't. So that row's `xmin`
 * identifies the defining statement, and tells whether it was an extension's script.
 */
export function readRoutineRows(db: Reader, condition: string): Promise<RoutineRow[]> {
  return selectRows(
    db,
    `select p.oid::int8, n.nspname as schema, p.proname as name,
      case when original then member.extname end as extension,
      coalesce(original and member.extversion = '${STAND_IN_VERSION}', false) as "standIn",
      case p.prokind when 'f' then 'function' when 'p' then 'procedure' when 'a' then 'aggregate' else 'window' end as kind,
      l.lanname as language, p.prorettype::int8 as "returnType", p.proretset as "returnsSet",
      case p.provolatile when 'i' then 'immutable' when 's' then 'stable' else 'volatile' end as volatility,
      p.proisstrict as strict, p.prosecdef as "securityDefiner", pg_get_userbyid(p.proowner) as owner,
      case when p.proacl is null then array[pg_get_userbyid(p.proowner), 'public']
        else ${granteesOf("p.proacl", "EXECUTE")} end as execute,
      case when l.lanname in ('sql', 'plpgsql') and p.prokind in ('f', 'p')
        and (n.nspname <> 'pg_catalog' or p.oid >= ${FIRST_USER_OID})
        then json_build_object('text', p.prosrc, 'tree', p.prosqlbody::text, 'definition', pg_get_functiondef(p.oid))
      end as source,
      p.proargdefaults::text as defaults, p.pronargdefaults as "defaultCount",
      coalesce(p.proallargtypes, p.proargtypes::oid[])::int8[] as types,
      p.proargnames as names, p.proargmodes as modes, p.proconfig as config,
      p.prosrc || coalesce(md5(p.prosqlbody::text), '') as body, defined.xid as "definedBy"
    from pg_proc p
    join pg_namespace n on n.oid = p.pronamespace
    join pg_language l on l.oid = p.prolang
    ${membership("pg_proc", "p.oid")}
    left join lateral (
      select ${xminOf("d")} as xid from pg_depend d
      where p.oid >= ${FIRST_USER_OID} and d.classid = 'pg_proc'::regclass and d.objid = p.oid
        and d.refclassid = 'pg_namespace'::regclass limit 1
    ) defined on true
    cross join lateral (select coalesce(defined.xid in (member.joined, member.moved), true) as original) own
    where ${condition} order by p.oid`,
  );
}

/** A key that is equal for two routines with the same behaviour, whatever their grants. */
export function behaviourOf(row: RoutineRow): string {
  const { execute: _execute, owner, definedBy: _definedBy, ...behaviour } = row;
  return JSON.stringify([behaviour, row.securityDefiner && owner]);
}

export function routineFrom(row: RoutineRow, origin: Origin, authorship: Authorship): Routine {
  const { types, names, modes, config, definedBy } = row;
  const definition = origin === "app" ? authorship(definedBy) : null;
  // A spread would give each of Postgres's thousands of routines a V8 shape of its own, and slow every scan of them.
  return {
    oid: row.oid,
    schema: row.schema,
    name: row.name,
    extension: row.extension,
    standIn: row.standIn,
    kind: row.kind,
    language: row.language,
    returnType: row.returnType,
    returnsSet: row.returnsSet,
    volatility: row.volatility,
    strict: row.strict,
    securityDefiner: row.securityDefiner,
    owner: row.owner,
    execute: row.execute,
    defaults: row.defaults,
    defaultCount: row.defaultCount,
    origin,
    source: row.standIn ? null : row.source,
    parameters: types.map((type, index) => ({
      name: names?.[index] || null,
      type,
      mode: MODES[modes?.[index] ?? ""] ?? "in",
    })),
    settings: Object.fromEntries(
      (config ?? []).map((item) => [item.slice(0, item.indexOf("=")), item.slice(item.indexOf("=") + 1)]),
    ),
    location: definition?.location ?? null,
    bodyLine: row.source?.text ? (definition?.lineOf(row.source.text) ?? null) : null,
  };
}
