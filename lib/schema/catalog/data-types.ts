import { checksOf } from "./constraints";
import { membership, type Reader, selectRows } from "./query";
import type { Catalog, Oid, TypeInfo } from "./types";

export function readTypes(db: Reader, condition: string): Promise<TypeInfo[]> {
  return selectRows(
    db,
    `select t.oid::int8, n.nspname as schema, t.typname as name,
      case when element.oid is null then format('%I.%I', n.nspname, t.typname)
        else format('%s.%I[]', element.typnamespace::regnamespace, element.typname) end as sql,
      member.extname as extension,
      case
        when t.typtype = 'e' then json_build_object('kind', 'enum', 'labels',
          array(select enumlabel from pg_enum where enumtypid = t.oid order by enumsortorder))
        when t.typtype = 'd' then json_build_object('kind', 'domain', 'base', t.typbasetype::int8,
          'typmod', t.typtypmod, 'notNull', t.typnotnull, 'default', t.typdefaultbin::text,
          'checks', ${checksOf("k.contypid = t.oid")})
        when t.typtype = 'c' then json_build_object('kind', 'composite', 'fields', array(
          select json_build_object('name', attname, 'number', attnum, 'type', atttypid::int8)
          from pg_attribute where attrelid = t.typrelid and attnum > 0 and not attisdropped order by attnum))
        when t.typtype in ('r', 'm') then '{"kind": "range"}'
        when element.oid is not null then json_build_object('kind', 'array', 'element', element.oid::int8)
        when t.typtype = 'p' then '{"kind": "pseudo"}'
        else '{"kind": "base"}'
      end as shape
    from pg_type t
    join pg_namespace n on n.oid = t.typnamespace
    left join pg_type element on element.oid = t.typelem and element.typarray = t.oid
    ${membership("pg_type", "coalesce(element.oid, t.oid)")}
    where ${condition} order by t.oid`,
  );
}

export type OperatorRow = NonNullable<ReturnType<Catalog["operators"]["get"]>> & { readonly oid: Oid };

export function readOperators(db: Reader, condition: string): Promise<OperatorRow[]> {
  return selectRows(
    db,
    `select o.oid::int8, n.nspname as schema, o.oprname as name, o.oprcode::oid::int8 as routine
    from pg_operator o join pg_namespace n on n.oid = o.oprnamespace where ${condition} order by o.oid`,
  );
}
