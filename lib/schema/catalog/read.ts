import { type Baseline, byOid } from "./baseline";
import { readOperators, readTypes } from "./data-types";
import { type Authorship, FIRST_USER_OID, granteesOf, type Reader, selectRows, xminOf } from "./query";
import { readRelations } from "./relations";
import { behaviourOf, type RoutineRow, readRoutineRows, routineFrom } from "./routines";
import type { Catalog, Grantees, Oid, Origin, Relation, Role } from "./types";

export interface Provenance {
  readonly baseline: Baseline;
  readonly authorship: Authorship;
  /** The platform's roles, and the schemas in which every table counts as the platform's, whoever created it. */
  readonly platformRoles: readonly string[];
  readonly platformSchemas: readonly string[];
}

/** Leaves the search path changed until the end of the transaction. */
export async function readCatalog(db: Reader, provenance: Provenance): Promise<Catalog> {
  const { baseline, authorship, platformSchemas } = provenance;
  // Comparing ages spares each of Postgres's thousands of rows a conversion to text.
  const isNew = (alias: string): string =>
    `(${alias}.oid >= ${FIRST_USER_OID} or age(${alias}.xmin) <= (select age('${baseline.transactionId}'::xid)))`;
  const relations = await readRelations(
    db,
    ({ oid, schema }) => baseline.relations.has(oid) || platformSchemas.includes(schema),
    authorship,
  );
  const routineRows = await readRoutineRows(db, isNew("p"));
  const routines = routineRows.map((row) => routineFrom(row, originOf(row, baseline), authorship));
  const schemas = await selectRows<{ name: string; usage: Grantees }>(
    db,
    `select nspname as name, ${granteesOf("coalesce(nspacl, acldefault('n', nspowner))", "USAGE")} as usage
    from pg_namespace where nspname !~ '^pg_(toast|temp)' order by oid`,
  );
  const collations = await selectRows<{ oid: Oid }>(
    db,
    "select oid::int8 from pg_collation where not collisdeterministic",
  );
  return {
    roles: await readRoles(db, provenance.platformRoles),
    schemas: new Map(schemas.map(({ name, usage }) => [name, { usage }])),
    relations,
    routines: byOid(routines, baseline.builtIn.routines),
    types: byOid(await readTypes(db, isNew("t")), baseline.builtIn.types),
    operators: byOid(await readOperators(db, isNew("o")), baseline.builtIn.operators),
    settings: await selectRows(
      db,
      `select case when setrole <> 0 then pg_get_userbyid(setrole) end as role,
        lower(split_part(setting, '=', 1)) as name, substr(setting, strpos(setting, '=') + 1) as value,
        ${xminOf("s")} as "definedBy"
      from pg_db_role_setting s, unnest(setconfig) setting order by 1, 2, 3`,
    ),
    nondeterministicCollations: new Set(collations.map((collation) => collation.oid)),
    statistics: await readStatistics(db),
    buckets: await readBuckets(db, [...relations.values()]),
  };
}

async function readStatistics(db: Reader): Promise<Catalog["statistics"]> {
  const rows = await selectRows<{ oid: Oid; columns: number[] }>(
    db,
    `select attrelid::int8 as oid, array_agg(attnum) as columns from pg_attribute
    where attrelid = any ('{pg_statistic, pg_statistic_ext_data, pg_stats, pg_stats_ext, pg_stats_ext_exprs}'::regclass[])
      and atttypid = any ('{anyarray, text[], pg_mcv_list, pg_statistic[]}'::regtype[]) and attname <> 'exprs'
    group by attrelid`,
  );
  return new Map(rows.map(({ oid, columns }) => [oid, columns]));
}

function originOf(row: RoutineRow, baseline: Baseline): Origin {
  // Moving an extension to another schema changes none of its compiled code.
  if (row.extension !== null && row.language === "c") return "system";
  const original = baseline.routineRows.get(row.oid);
  if (original && behaviourOf(original) !== behaviourOf(row)) return "app";
  if (row.extension !== null || row.oid < FIRST_USER_OID) return "system";
  return original ? "platform" : "app";
}

async function readRoles(db: Reader, platformRoles: readonly string[]): Promise<Map<string, Role>> {
  const rows = await selectRows<
    Omit<Role, "origin" | "inherits" | "memberOf"> & { builtIn: boolean; inherits: string[]; memberOf: string[] }
  >(
    db,
    `select r.rolname as name, r.rolsuper as superuser, r.rolbypassrls as "bypassRls", r.rolcanlogin as "canLogIn",
      r.oid < ${FIRST_USER_OID} as "builtIn",
      array(select other.rolname from pg_authid other where pg_has_role(r.oid, other.oid, 'usage')) as inherits,
      array(select other.rolname from pg_authid other where pg_has_role(r.oid, other.oid, 'member')) as "memberOf"
    from pg_authid r order by r.oid`,
  );
  return new Map(
    rows.map(({ builtIn, inherits, memberOf, ...role }) => {
      const origin = builtIn ? "system" : platformRoles.includes(role.name) ? "platform" : "app";
      return [role.name, { ...role, origin, inherits: new Set([...inherits, "public"]), memberOf: new Set(memberOf) }];
    }),
  );
}

/** The app may have replaced or altered the table, so its columns are looked up and not assumed. */
async function readBuckets(db: Reader, relations: readonly Relation[]): Promise<Catalog["buckets"]> {
  const table = relations.find(({ schema, name }) => schema === "storage" && name === "buckets");
  if (!table?.hasRows) return [];
  return selectRows(
    db,
    `select fields ->> 'id' as id, coalesce(fields -> 'public' = 'true', false) as "isPublic"
    from (select to_jsonb(bucket.*) as fields from storage.buckets bucket) buckets where fields ->> 'id' is not null
    order by 1`,
  );
}
