import type { Oid, Relation } from "../../schema/catalog/types";
import type { Analysis } from "../checks/types";

/** One of the two schemas, with the catalog data that only a comparison needs. */
export interface Side {
  readonly analysis: Analysis;
  readonly collations: ReadonlyMap<Oid, string>;
  /** The SQL of a relation's parts of one kind: `rule`, `trigger NAME`, or a `constraint` that is not encoded. */
  readonly definitions: (relation: Relation, kind: string) => readonly string[];
  /** Fingerprints of the roles and of the grants, and for each sequence the roles that may use it. */
  readonly rights: {
    readonly roles: string;
    readonly grants: string;
    readonly sequences: ReadonlyMap<string, readonly string[]>;
  };
}

const COLLATIONS = `select oid, (pg_catalog.to_jsonb(c) - 'oid' - 'collnamespace' - 'collowner')::text as definition
  from pg_catalog.pg_collation c where oid >= 16384`;

const DEFINITIONS = `select n.nspname, c.relname, kind, definition
  from (
    select conrelid, 'constraint', pg_catalog.pg_get_constraintdef(oid) from pg_catalog.pg_constraint
    where contype = 'x' or contype = 'n' and not convalidated
    union all
    select ev_class, 'rule', ev_enabled::text || pg_catalog.pg_get_ruledef(oid) from pg_catalog.pg_rewrite
    where rulename <> '_RETURN' and oid >= 16384
    union all
    select tgrelid, 'trigger ' || tgname, pg_catalog.pg_get_triggerdef(oid) from pg_catalog.pg_trigger
    where not tgisinternal
  ) part (relation, kind, definition)
  join pg_catalog.pg_class c on c.oid = relation join pg_catalog.pg_namespace n on n.oid = c.relnamespace
  order by definition`;

const RIGHTS = `select
  array(select row(rolname, rolsuper, rolbypassrls, rolinherit)::text from pg_catalog.pg_roles
    union select row(roleid::regrole, member::regrole, inherit_option, set_option)::text from pg_catalog.pg_auth_members
    order by 1)::text as roles,
  array(select row(oid::regclass, relowner::regrole, relacl, relrowsecurity, relforcerowsecurity)::text
      from pg_catalog.pg_class where oid >= 16384 and relkind in ('r', 'p', 'v', 'm', 'f', 'S')
    union select row(attrelid::regclass, attname, attacl)::text from pg_catalog.pg_attribute where attacl is not null
    union select row(oid::regprocedure, proowner::regrole, proacl)::text from pg_catalog.pg_proc where oid >= 16384
    union select row(nspname, nspowner::regrole, nspacl)::text from pg_catalog.pg_namespace
    order by 1)::text as grants`;

const SEQUENCES = `select relname as name, pg_catalog.to_json(array(select rolname from pg_catalog.pg_roles r
    where pg_catalog.has_sequence_privilege(r.oid, c.oid, 'usage, update')))::text as users
  from pg_catalog.pg_class c where relkind = 'S'`;

export async function sideOf(analysis: Analysis): Promise<Side> {
  const collations = await analysis.db.rows(COLLATIONS);
  const definitions = await analysis.db.rows(DEFINITIONS);
  const [rights] = await analysis.db.rows(RIGHTS);
  const sequences = await analysis.db.rows(SEQUENCES);
  return {
    analysis,
    rights: {
      roles: String(rights?.roles),
      grants: String(rights?.grants),
      sequences: new Map(sequences.map(({ name, users }) => [String(name), JSON.parse(String(users))])),
    },
    collations: new Map(collations.map(({ oid, definition }) => [Number(oid), String(definition)])),
    definitions: ({ schema, name }, kind) =>
      definitions
        .filter((row) => row.relname === name && row.nspname === schema && row.kind === kind)
        .map(({ definition }) => String(definition)),
  };
}
