create table members (
  org_id bigint not null,
  user_id uuid not null references auth.users,
  primary key (org_id, user_id)
);
alter table members enable row level security;
create policy own on members for select to authenticated using (user_id = auth.uid());

create table reports (id bigint primary key, org_id bigint not null, title text not null);
alter table reports enable row level security;
create policy org on reports for select to authenticated
  using (exists (select 1 from members m where m.user_id = auth.uid() and m.org_id = org_id));
