create table editors (user_id uuid primary key references auth.users);
alter table editors enable row level security;
create policy own on editors for select to authenticated using (user_id = auth.uid());

create table pages (slug text primary key, html text not null);
alter table pages enable row level security;
create policy reads on pages for select using (true);
create policy editors_write on pages to authenticated using (true) with check (true);
