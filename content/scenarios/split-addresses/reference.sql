create table addresses (
  user_id uuid primary key references profiles,
  line text not null
);
alter table addresses enable row level security;
create policy own on addresses to authenticated using (user_id = auth.uid());
insert into addresses select id, address from profiles where address is not null;
alter table profiles drop column address;
