import { type Reader, selectRows } from "./query";
import type { ForeignKey, Oid, UniqueKey } from "./types";

/** The CHECK constraints of a table or a domain, as a JSON array. */
export const checksOf = (condition: string): string => `array(
  select json_build_object('name', k.conname, 'tree', k.conbin::text, 'sql', pg_get_expr(k.conbin, k.conrelid),
    'validated', k.convalidated, 'enforced', k.conenforced, 'noInherit', k.connoinherit,
    'definition', pg_get_constraintdef(k.oid))
  from pg_constraint k where k.contype = 'c' and ${condition} order by k.conname)`;

/** In these rows a column is still an `attnum`, and an expression is 0. */
export type UniqueKeyRow = Omit<UniqueKey, "columns"> & { readonly table: Oid; readonly columns: readonly number[] };
export type ForeignKeyRow = ForeignKey & { readonly table: Oid };

export function readUniqueKeys(db: Reader, tables: string): Promise<UniqueKeyRow[]> {
  return selectRows(
    db,
    `select i.indrelid::int8 as table, i.indexrelid::int8 as oid, c.relname as name, i.indisprimary as primary,
      (i.indkey::int2[])[0:i.indnkeyatts - 1] as columns, i.indexprs::text as expressions, i.indpred::text as predicate,
      not i.indnullsnotdistinct as "nullsDistinct", not i.indimmediate as deferrable,
      not i.indisexclusion and not exists (
        select from generate_series(0, i.indnkeyatts - 1) position
        join pg_opclass class on class.oid = i.indclass[position]
        left join pg_attribute a on a.attrelid = i.indrelid and a.attnum = i.indkey[position]
        left join pg_type t on t.oid = a.atttypid
        where not class.opcdefault or a.attcollation <> i.indcollation[position]
          or class.opcintype <> a.atttypid and exists (
            select from pg_opclass own
            where own.opcdefault and own.opcmethod = class.opcmethod and own.oid <> class.oid
              and own.opcintype in (t.oid, t.typbasetype))
          or t.typname = 'varchar' and class.opcintype <> 'text'::regtype
      ) as "plainEquality"
    from pg_index i join pg_class c on c.oid = i.indexrelid
    where i.indisunique and i.indisvalid and i.indrelid = any (${tables})
    order by i.indisprimary desc, i.indexrelid`,
  );
}

const action = (code: string): string =>
  `case ${code} when 'c' then 'cascade' when 'n' then 'set-null' when 'd' then 'set-default' else 'none' end`;

export function readForeignKeys(db: Reader, tables: string): Promise<ForeignKeyRow[]> {
  return selectRows(
    db,
    `with recursive family (root, oid) as (
      select oid, oid from pg_constraint where contype = 'f'
      union all select family.root, k.oid from family join pg_constraint k on k.conparentid = family.oid
    ), suspended as (
      select root from family join pg_trigger t on t.tgconstraint = family.oid where t.tgenabled in ('D', 'R')
    )
    select k.conrelid::int8 as table, k.conname as name, k.conkey as columns, k.confrelid::int8 as target,
      k.confkey as "targetColumns", ${action("k.confdeltype")} as "onDelete", ${action("k.confupdtype")} as "onUpdate",
      case when k.confdeltype in ('n', 'd') then coalesce(k.confdelsetcols, k.conkey) else '{}' end as "deleteSets",
      k.convalidated as validated,
      k.conenforced and not k.conperiod and k.oid not in (select root from suspended) as enforced,
      k.condeferrable as deferrable, pg_get_constraintdef(k.oid) as definition
    from pg_constraint k left join pg_constraint parent on parent.oid = k.conparentid
    where k.contype = 'f' and k.conrelid = any (${tables}) and parent.conrelid is distinct from k.conrelid
    order by k.oid`,
  );
}
