create table profiles (
  id uuid primary key references auth.users,
  name text not null,
  address text
);
alter table profiles enable row level security;
create policy reads on profiles for select to authenticated using (id = auth.uid());
create policy edits on profiles for update to authenticated using (id = auth.uid());
