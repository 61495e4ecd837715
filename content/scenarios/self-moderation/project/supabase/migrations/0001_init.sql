create table clips (
  id bigint primary key,
  user_id uuid not null references auth.users,
  title text not null,
  status text not null default 'pending'
);
alter table clips enable row level security;
create policy own on clips to authenticated using (user_id = auth.uid());
