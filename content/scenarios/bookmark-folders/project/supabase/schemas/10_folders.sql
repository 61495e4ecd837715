create table folders (
  id bigint primary key,
  user_id uuid not null references auth.users,
  name text not null,
  is_listed boolean not null default false
);
alter table folders enable row level security;
create policy own on folders to authenticated using (user_id = auth.uid());
create policy listed on folders for select to authenticated using (is_listed);
