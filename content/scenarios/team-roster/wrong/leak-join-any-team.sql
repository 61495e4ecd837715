alter table memberships enable row level security;
alter table projects enable row level security;
create schema private;
grant usage on schema private to authenticated;
create function private.is_member(team bigint) returns boolean
language sql stable security definer set search_path = '' as $$
  select exists (select 1 from public.memberships where team_id = team and user_id = auth.uid())
$$;
create policy teammates on memberships for select to authenticated using (private.is_member(team_id));
create policy team on projects to authenticated using (private.is_member(team_id));
create policy own on memberships to authenticated using (user_id = auth.uid());
