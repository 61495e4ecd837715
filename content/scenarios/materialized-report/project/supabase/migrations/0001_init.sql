create table donations (id bigint primary key, user_id uuid not null references auth.users, cents integer not null);
alter table donations enable row level security;
create policy own on donations for select to authenticated using (user_id = auth.uid());

create materialized view donation_report as select id, user_id, cents from donations;
