create table orders (
  id bigint generated always as identity primary key,
  user_id uuid references auth.users,
  email text not null
);
alter table orders enable row level security;
create policy reads on orders for select using (user_id = auth.uid() or user_id is null);
create policy places on orders for insert with check (user_id is not distinct from auth.uid());
