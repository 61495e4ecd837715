create table notes(id int primary key, user_id uuid not null references auth.users, body text);
alter table notes enable row level security;
create policy own on notes to authenticated using (user_id=auth.uid());
create table tags(id int primary key, note_id int); alter table tags enable row level security;
create policy r on tags for select using (true);
create function extensions.note_body(public.tags) returns text language sql stable set search_path='' as 'select body from public.notes where id=$1.note_id';
