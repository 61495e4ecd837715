create table public.notes (id int primary key, user_id uuid not null, body text);
alter table public.notes enable row level security;
create policy own on public.notes for all to authenticated using (user_id = auth.uid()) with check (user_id = auth.uid());
create role hs_staff nologin; create role hs_users nologin noinherit; grant hs_staff to hs_users; grant hs_users to authenticated;
create policy staff on notes for select to hs_staff using (true);
