create table public.notes (id int primary key, user_id uuid not null, body text);
alter table public.notes enable row level security;
create policy own on public.notes for all to authenticated using (user_id = auth.uid()) with check (user_id = auth.uid());
do $$ begin if current_setting('server_version_num')::int >= 160000 then create view v with (security_invoker) as select * from notes; else create view v as select * from notes where user_id = auth.uid(); revoke all on v from anon, authenticated; grant select on v to authenticated; end if; end $$;
