create table messages (
  id bigint primary key,
  user_id uuid not null references auth.users,
  body text not null
);
alter table messages enable row level security;
create policy "Read messages " on messages for select to authenticated using (true);
