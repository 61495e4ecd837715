create extension if not exists pg_cron;

create table orders (
  id bigint primary key,
  user_id uuid not null references auth.users,
  is_closed boolean not null default false
);
alter table orders enable row level security;
create policy own on orders for select to authenticated using (user_id = auth.uid());

select cron.schedule('archive', '0 3 * * *', 'select public.archive_orders()');
