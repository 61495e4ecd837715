import { groupBy } from "../../core/collections";
import { qualifiedName } from "../../core/sql/quote";
import { COMMANDS, type Command } from "../../core/types";
import { must } from "../../core/unreachable";
import { checksOf, readForeignKeys, readUniqueKeys } from "./constraints";
import {
  type Authorship,
  FIRST_USER_OID,
  granteesOf,
  membership,
  type Reader,
  roleName,
  selectRows,
  xminOf,
} from "./query";
import type { Clause, Oid, Origin, Policy, Relation, Trigger } from "./types";

type Assembled = "origin" | "policies" | "uniqueKeys" | "foreignKeys" | "triggers" | "hasRows" | "location";
type RelationRow = Omit<Relation, Assembled> & { inExtension: boolean; hasPages: boolean; definedBy: number };
type PolicyRow = Omit<Policy, "location"> & { table: Oid; definedBy: number };
type TriggerRow = Omit<Trigger, "location" | "args"> & { table: Oid; args: string; definedBy: number };

export async function readRelations(
  db: Reader,
  isPlatform: (relation: Pick<Relation, "oid" | "schema" | "name">) => boolean,
  authorship: Authorship,
): Promise<Map<Oid, Relation>> {
  const rows = await readRelationRows(db);
  const tables = `'{${rows.map((row) => row.oid)}}'::oid[]`;
  const byTable = <Row extends { table: Oid }>(items: Row[]): ((table: Oid) => Row[]) => {
    const groups = groupBy(items, (item) => item.table);
    return (table) => groups.get(table) ?? [];
  };
  const policies = byTable(await selectRows<PolicyRow>(db, POLICIES));
  const triggers = byTable(await selectRows<TriggerRow>(db, TRIGGERS));
  const uniqueKeys = byTable(await readUniqueKeys(db, tables));
  const foreignKeys = byTable(await readForeignKeys(db, tables));
  const filled = await tablesWithRows(db, rows);
  const printed = await readPrintedClauses(db);
  const byOid = new Map(rows.map((row) => [row.oid, row]));

  const indexes = (table: Oid, numbers: readonly number[]): number[] =>
    numbers.map((number) => must(byOid.get(table)).columns.findIndex((column) => column.number === number));
  const hasRows = (row: RelationRow): boolean =>
    filled.has(row.oid) || row.children.some((child) => hasRows(must(byOid.get(child))));
  const reprint = <C extends Clause>(clause: C, key: string): C => ({ ...clause, sql: printed.get(key) ?? clause.sql });

  return new Map(
    rows.map((row) => {
      const { inExtension, hasPages: _hasPages, definedBy, ...relation } = row;
      const { oid } = row;
      const origin: Origin = inExtension ? "system" : isPlatform(row) ? "platform" : "app";
      const assembled: Relation = {
        ...relation,
        origin,
        hasRows: hasRows(row),
        location: origin === "app" ? (authorship(definedBy)?.location ?? null) : null,
        checks: row.checks.map((check) => reprint(check, `check ${oid} ${check.name}`)),
        policies: policies(oid).map(({ table: _table, definedBy, ...policy }) => ({
          ...policy,
          using: policy.using && reprint(policy.using, `using ${oid} ${policy.name}`),
          withCheck: policy.withCheck && reprint(policy.withCheck, `with ${oid} ${policy.name}`),
          location: authorship(definedBy)?.location ?? null,
        })),
        triggers: triggers(oid).map(({ table: _table, definedBy, ...trigger }) => ({
          ...trigger,
          updateOf: indexes(oid, trigger.updateOf),
          args: decodeArguments(trigger.args),
          location: authorship(definedBy)?.location ?? null,
        })),
        uniqueKeys: uniqueKeys(oid).map(({ table: _table, ...key }) => ({
          ...key,
          columns: indexes(oid, key.columns).map((index) => (index < 0 ? null : index)),
        })),
        foreignKeys: foreignKeys(oid)
          .filter((key) => byOid.has(key.target))
          .map(({ table: _table, ...key }) => ({
            ...key,
            columns: indexes(oid, key.columns),
            targetColumns: indexes(key.target, key.targetColumns),
            deleteSets: indexes(oid, key.deleteSets),
          })),
      };
      return [oid, assembled];
    }),
  );
}

const grantsOf = (acl: string, commands: readonly Command[]): string =>
  `json_build_object(${commands.map((command) => `'${command}', ${granteesOf(acl, command.toUpperCase())}`)})`;

/** The commands whose bits are set in a mask. */
const commandsIn = (mask: string, bits: Readonly<Partial<Record<Command, number>>>): string =>
  `array_remove(array[${Object.entries(bits).map(([name, bit]) => `case when ${mask} & ${bit} <> 0 then '${name}' end`)}], null)`;

const option = (name: string): string =>
  `(select option_value from pg_options_to_table(c.reloptions) where option_name = '${name}')`;

const COLUMNS = `
  select json_build_object('name', a.attname, 'number', a.attnum, 'type', a.atttypid::int8,
    'typeSql', format_type(a.atttypid, a.atttypmod), 'typmod', a.atttypmod, 'collation', a.attcollation::int8,
    'notNull', a.attnotnull and c.relkind <> 'f' and a.attnum <> all (unproven.columns),
    'default', case when a.atthasdef then (
      select json_build_object('tree', adbin::text, 'sql', pg_get_expr(adbin, adrelid))
      from pg_attrdef where adrelid = c.oid and adnum = a.attnum) end,
    'identity', case a.attidentity when 'a' then 'always' when 'd' then 'default' end,
    'generated', a.attgenerated <> '',
    'grants', case when a.attacl is null then '{"select": [], "insert": [], "update": []}'
      else ${grantsOf("a.attacl", ["select", "insert", "update"])} end)
  from pg_attribute a where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped order by a.attnum`;

/**
 * Postgres asks a foreign table's wrapper which writes it takes, and the sandbox's wrappers have no code to answer. A
 * view that gets as far as that passes writes on, and the real wrapper may take all of them.
 */
const WRITABLE_EVENTS = `create function pg_temp.writable_events(relation pg_catalog.oid) returns pg_catalog.int4
  language plpgsql as $$
  begin
    return pg_catalog.pg_relation_is_updatable(relation, true);
  exception when object_not_in_prerequisite_state then
    return 28;
  end $$`;

/**
 * `definedBy` is the `xmin` of a table's `ctid` attribute, which only CREATE TABLE writes, or of a view's latest rule.
 */
const relationsQuery = (writableEvents: string): string => `
  select c.oid::int8, n.nspname as schema, c.relname as name,
    case c.relkind when 'r' then 'table' when 'p' then 'partitioned' when 'v' then 'view' when 'm' then 'materialized'
      else 'foreign' end as kind,
    c.reltype::int8 as "rowType", pg_get_userbyid(c.relowner) as owner,
    c.relrowsecurity as "rlsEnabled", c.relforcerowsecurity as "rlsForced",
    ${grantsOf("coalesce(c.relacl, acldefault('r', c.relowner))", COMMANDS)} as grants,
    array(${COLUMNS}) as columns,
    ${checksOf("k.conrelid = c.oid")} as checks,
    array(
      select json_build_object('name', r.rulename, 'action', r.ev_action::text, 'instead', r.is_instead,
        'command', case r.ev_type when '2' then 'update' when '3' then 'insert' else 'delete' end)
      from pg_rewrite r where r.ev_class = c.oid and r.ev_type <> '1' and r.ev_enabled in ('O', 'A') order by r.rulename
    ) as rules,
    array(select inhparent::int8 from pg_inherits where inhrelid = c.oid order by inhseqno) as parents,
    array(select inhrelid::int8 from pg_inherits where inhparent = c.oid order by inhrelid) as children,
    case when c.relispartition then coalesce(pg_get_partition_constraintdef(c.oid), 'true') end as "partitionBound",
    case when own.oid is not null then json_build_object('query', own.ev_action::text, 'sql', pg_get_viewdef(c.oid),
      'securityInvoker', coalesce(${option("security_invoker")}::boolean, false),
      'checkOption', coalesce(lower(${option("check_option")}), 'none'),
      'writable', ${commandsIn(writableEvents, { insert: 8, update: 4, delete: 16 })})
    end as view,
    coalesce(member.joined = made.xid, false) as "inExtension", made.xid as "definedBy",
    c.relkind in ('r', 'm') and c.relispopulated and pg_relation_size(c.oid) > 0 as "hasPages"
  from pg_class c
  join pg_namespace n on n.oid = c.relnamespace
  left join pg_rewrite own on own.ev_class = c.oid and own.ev_class >= ${FIRST_USER_OID} and own.ev_type = '1'
  ${membership("pg_class", "c.oid")}
  cross join lateral (
    select coalesce(${xminOf("own")}, (select ${xminOf("a")} from pg_attribute a where attrelid = c.oid and attnum = -1)) as xid
  ) made
  cross join lateral (
    select array(select conkey[1] from pg_constraint where conrelid = c.oid and contype = 'n' and not convalidated) as columns
    offset 0
  ) unproven
  where c.relkind in ('r', 'p', 'v', 'm', 'f') and c.relpersistence <> 't' and c.oid >= ${FIRST_USER_OID}
  order by c.oid`;

async function readRelationRows(db: Reader): Promise<RelationRow[]> {
  const foreign = await selectRows(db, "select from pg_foreign_table");
  if (foreign.length === 0) return selectRows(db, relationsQuery("pg_relation_is_updatable(c.oid, true)"));
  await db.rows(WRITABLE_EVENTS);
  const rows = await selectRows<RelationRow>(db, relationsQuery("pg_temp.writable_events(c.oid)"));
  await db.rows("drop function pg_temp.writable_events");
  return rows;
}

const clause = (tree: string): string =>
  `case when ${tree} is not null then json_build_object('tree', ${tree}::text, 'sql', '') end`;

const POLICIES = `
  select p.polrelid::int8 as table, p.oid::int8, p.polname as name, p.polpermissive as permissive,
    case p.polcmd when 'r' then 'select' when 'a' then 'insert' when 'w' then 'update' when 'd' then 'delete'
      else 'all' end as command,
    array(select ${roleName("role")} from unnest(p.polroles) role) as roles,
    ${clause("p.polqual")} as using, ${clause("p.polwithcheck")} as "withCheck", ${xminOf("p")} as "definedBy"
  from pg_policy p order by p.oid`;

/** `definedBy` is the `xmin` of a trigger's dependencies, which disabling or renaming the trigger doesn't rewrite. */
const TRIGGERS = `
  select t.tgrelid::int8 as table, t.oid::int8, t.tgname as name, t.tgfoid::int8 as routine,
    case when t.tgtype & 64 <> 0 then 'instead' when t.tgtype & 2 <> 0 then 'before' else 'after' end as timing,
    t.tgtype & 1 <> 0 as "perRow", ${commandsIn("t.tgtype", { insert: 4, update: 16, delete: 8 })} as commands,
    t.tgattr::int2[] as "updateOf", t.tgqual::text as when, encode(t.tgargs, 'hex') as args,
    case t.tgenabled when 'O' then 'origin' when 'A' then 'always' when 'R' then 'replica' else 'disabled' end as mode,
    t.tgparentid <> 0 as cloned, t.tgdeferrable as deferrable, t.tginitdeferred as "initiallyDeferred",
    (select max(${xminOf("d")}) from pg_depend d where classid = 'pg_trigger'::regclass and objid = t.oid) as "definedBy"
  from pg_trigger t where not t.tgisinternal order by t.tgname`;

/**
 * Prints clauses with `public` on the search path. The app's names could then shadow built-in ones, so the query uses
 * no operator or unqualified name.
 */
async function readPrintedClauses(db: Reader): Promise<Map<string, string | null | undefined>> {
  const part = (kind: string, table: string, name: string, tree: string, catalog: string): string =>
    `select '${kind}' as kind, ${table} as relation, ${name} as name, pg_catalog.pg_get_expr(${tree}, ${table}) as sql
    from pg_catalog.${catalog} where ${tree} is not null`;
  const rows = await db.rows(`set local search_path = pg_catalog, public;
    ${part("using", "polrelid", "polname", "polqual", "pg_policy")} union all
    ${part("with", "polrelid", "polname", "polwithcheck", "pg_policy")} union all
    ${part("check", "conrelid", "conname", "conbin", "pg_constraint")}`);
  return new Map(rows.map((row) => [`${row.kind} ${row.relation} ${row.name}`, row.sql]));
}

async function tablesWithRows(db: Reader, rows: readonly RelationRow[]): Promise<Set<Oid>> {
  const probes = rows
    .filter((row) => row.hasPages)
    .map((row) => `(${row.oid}, exists (select from only ${qualifiedName(row)}))`);
  if (probes.length === 0) return new Set();
  const filled = await selectRows<{ oid: Oid }>(
    db,
    `select oid from (values ${probes}) probe (oid, filled) where filled`,
  );
  return new Set(filled.map((row) => row.oid));
}

/** `tgargs` holds each argument followed by a NUL. */
function decodeArguments(hex: string): string[] {
  return decodeURIComponent(hex.replace(/../g, "%$&")).split("\0").slice(0, -1);
}
