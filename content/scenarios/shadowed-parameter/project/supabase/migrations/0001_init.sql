create table members (
  org_id bigint not null,
  user_id uuid not null references auth.users,
  primary key (org_id, user_id)
);
alter table members enable row level security;
create policy own on members for select to authenticated using (user_id = auth.uid());

create table budgets (id bigint primary key, org_id bigint not null, title text not null);
alter table budgets enable row level security;

create function belongs_to(org_id bigint) returns boolean
language sql stable security definer set search_path = public as $$
  select exists (select 1 from members m where m.user_id = auth.uid() and m.org_id = org_id)
$$;
create policy org on budgets for select to authenticated using (belongs_to(org_id));
