create table albums (
  id bigint primary key,
  user_id uuid not null references auth.users,
  title text not null
);
alter table albums enable row level security;
create policy own on albums to authenticated using (user_id = auth.uid());

alter table albums add column is_private boolean;
create policy shared on albums for select using (not is_private);
