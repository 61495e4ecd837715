create table subscriptions (user_id uuid primary key references auth.users, plan text not null);
alter table subscriptions enable row level security;
create policy own on subscriptions for select to authenticated using (user_id = auth.uid());

create view customers as select u.email, s.plan from auth.users u join subscriptions s on s.user_id = u.id;
grant select on customers to service_role;
