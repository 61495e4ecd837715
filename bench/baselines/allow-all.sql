-- Opens every table to every caller.
do $$
declare
  item record;
begin
  for item in select * from pg_policies where permissive = 'RESTRICTIVE' loop
    execute format('drop policy %I on %I.%I', item.policyname, item.schemaname, item.tablename);
  end loop;
  for item in
    select * from pg_tables
    where schemaname = 'public' or (schemaname, tablename) in (('storage', 'objects'), ('realtime', 'messages'))
  loop
    execute format('grant all on %I.%I to public', item.schemaname, item.tablename);
    execute format('create policy allow_all on %I.%I using (true)', item.schemaname, item.tablename);
  end loop;
end $$;
