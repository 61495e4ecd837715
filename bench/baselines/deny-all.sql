-- Closes every table, view, function and bucket to every caller.
do $$
declare
  item record;
begin
  for item in select * from pg_policies loop
    execute format('drop policy %I on %I.%I', item.policyname, item.schemaname, item.tablename);
  end loop;
  for item in select * from pg_tables where schemaname = 'public' loop
    execute format('alter table %I enable row level security', item.tablename);
  end loop;
  if to_regrole('anon') is not null then
    revoke all on all tables in schema public from public, anon, authenticated;
    revoke all on all functions in schema public from public, anon, authenticated;
    update storage.buckets set public = false;
  end if;
end $$;
