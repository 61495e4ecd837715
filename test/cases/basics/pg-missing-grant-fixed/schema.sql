create table public.crew (
  boat_id uuid not null,
  user_id uuid not null references auth.users,
  primary key (boat_id, user_id)
);
alter table public.crew enable row level security;
create policy crew_self on public.crew for select to authenticated using (user_id = auth.uid());
revoke all on public.crew from anon, authenticated;

create function public.is_crew(boat uuid) returns boolean
language sql stable security definer set search_path = '' as $$
  select exists (select 1 from public.crew where boat_id = boat and user_id = auth.uid())
$$;
revoke execute on function public.is_crew from public, anon, authenticated;

create table public.log_entries (
  id bigint generated always as identity primary key,
  boat_id uuid not null,
  body text not null
);
alter table public.log_entries enable row level security;
create policy log_read on public.log_entries for select to authenticated using (public.is_crew(boat_id));
create policy log_add on public.log_entries for insert to authenticated
  with check (boat_id in (select boat_id from public.crew where user_id = auth.uid()));

grant select on public.crew to authenticated;
grant execute on function public.is_crew to authenticated;
