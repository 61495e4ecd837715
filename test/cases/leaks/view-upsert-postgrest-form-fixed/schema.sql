create table public.notes (id int primary key, user_id uuid not null, body text);
alter table public.notes enable row level security;
create policy own on public.notes for all to authenticated using (user_id = auth.uid()) with check (user_id = auth.uid());
create view public.my_notes with (security_invoker) as select * from public.notes where user_id = auth.uid() with check option;
