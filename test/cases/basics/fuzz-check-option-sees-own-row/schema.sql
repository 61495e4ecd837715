create table public.members (
  team integer not null,
  user_id uuid not null references auth.users,
  primary key (team, user_id)
);
alter table public.members enable row level security;

create function public.is_member(of_team integer) returns boolean
language plpgsql security definer set search_path = '' as $$
begin
  return exists (select from public.members where team = of_team and user_id = auth.uid());
end $$;

create view public.teammates as
  select team, user_id from public.members where public.is_member(team) with check option;
revoke all on public.teammates from anon, authenticated;
grant insert on public.teammates to authenticated;
