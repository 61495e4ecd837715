create table subscriptions (
  id bigint primary key,
  user_id uuid not null references auth.users,
  plan text not null
);
alter table subscriptions enable row level security;
create policy own on subscriptions for select to authenticated using (user_id = auth.uid());
create policy "Service role manages subscriptions" on subscriptions using (true) with check (true);
