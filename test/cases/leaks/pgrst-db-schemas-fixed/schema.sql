create table public.notes (id int primary key, user_id uuid not null, body text);
alter table public.notes enable row level security;
create policy own on public.notes for all to authenticated using (user_id = auth.uid()) with check (user_id = auth.uid());
create schema api; grant usage on schema api to anon, authenticated;
do $$ begin if not exists (select from pg_roles where rolname='authenticator') then create role authenticator noinherit login; end if; end $$;
alter role authenticator set pgrst.db_schemas = 'public';
create function api.note(p int) returns text language sql security definer set search_path = public as $$ select body from notes where id=p $$;
