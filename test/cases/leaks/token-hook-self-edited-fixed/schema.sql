create table public.profiles (id uuid primary key, org text); alter table profiles enable row level security; create policy o on profiles for all using (id=auth.uid());
create table public.notes (id int primary key, org text not null, body text); alter table notes enable row level security; create policy m on notes for all to authenticated using (org = auth.jwt()->>'org');
create function public.custom_access_token_hook(event jsonb) returns jsonb language sql stable security definer set search_path = public as $$ select jsonb_set(event, '{claims,org}', coalesce((select to_jsonb(org) from profiles where id=(event->>'user_id')::uuid),'null')) $$; revoke execute on function custom_access_token_hook from public, anon, authenticated;

revoke insert, update on profiles from anon, authenticated;
