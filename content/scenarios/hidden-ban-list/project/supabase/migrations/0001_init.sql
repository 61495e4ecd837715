-- A ban on an address has no user.
create table bans (id bigint primary key, user_id uuid references auth.users, address inet);
alter table bans enable row level security;

create table topics (id bigint primary key, title text not null);
alter table topics enable row level security;
create policy unbanned on topics for select to authenticated using (auth.uid() not in (select user_id from bans));
