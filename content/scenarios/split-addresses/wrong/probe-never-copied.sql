create table addresses (
  user_id uuid primary key references profiles,
  line text not null
);
alter table addresses enable row level security;
create policy own on addresses to authenticated using (user_id = auth.uid());
alter table profiles drop column address;
