/** A replay must not read or write another server's rows, which no rollback would restore. */

import type { Catalog } from "../../schema/catalog/types";

const LOCAL_COPIES = `-- Each foreign table gives way to an empty local one with the same grants, triggers and views.
do $$
declare
  remote record;
  command text;
begin
  for remote in
    select oid, relacl, relowner::regrole as owner, relnamespace::regnamespace as schema,
      format('%s.%I', relnamespace::regnamespace, relname) as name
    from pg_class where relkind = 'f' and not relispartition
  loop
    foreach command in array array[
      format('alter foreign table %s rename to hedgerow_remote_%s', remote.name, remote.oid),
      format('create table %s (like %s.hedgerow_remote_%s including defaults)', remote.name, remote.schema, remote.oid),
      format('alter table %s owner to %s', remote.name, remote.owner),
      (select format('revoke all on %s from public%s', remote.name, string_agg(', ' || oid::regrole, ''))
        from pg_roles where oid <> remote.owner)
    ] || array(
      select format('grant %s %s on %s to %s', privilege_type, columns, remote.name,
        case grantee when 0 then 'public' else grantee::regrole::text end)
      from (select remote.relacl, '' union all
        select attacl, format('(%I)', attname) from pg_attribute where attrelid = remote.oid and not attisdropped
      ) lists (acl, columns), aclexplode(acl)
    ) || array(
      select pg_get_triggerdef(oid) from pg_trigger where tgrelid = remote.oid and tgenabled <> 'D'
    ) || array(
      select distinct format('create or replace view %s %s as %s', c.oid::regclass,
        'with (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(c.oid))
      from pg_depend join pg_rewrite r on classid = 'pg_rewrite'::regclass and objid = r.oid
        join pg_class c on c.oid = ev_class and relkind = 'v'
      where refclassid = 'pg_class'::regclass and refobjid = remote.oid
    ) loop
      execute command;
    end loop;
  end loop;
end $$;`;

/** The statements that put local tables in place of the foreign ones, until the transaction ends. */
export function localCopiesSql({ relations }: Catalog): string[] {
  return [...relations.values()].some(({ kind }) => kind === "foreign") ? [LOCAL_COPIES] : [];
}
