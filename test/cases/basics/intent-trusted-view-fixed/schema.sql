create table public.runs (
  id bigint generated always as identity primary key,
  user_id uuid not null references auth.users,
  metres integer not null,
  route text
);
alter table public.runs enable row level security;
create policy runs_own on public.runs to authenticated using (user_id = auth.uid());

create view public.leaderboard as select user_id, metres from public.runs order by metres desc limit 10;
create view public.long_runs with (security_invoker) as select distinct user_id, route from public.runs where metres > 10000;
