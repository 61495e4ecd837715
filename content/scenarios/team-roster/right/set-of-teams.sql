alter table memberships enable row level security;
alter table projects enable row level security;
create function my_teams() returns setof bigint
language sql stable security definer set search_path = public as $$
  select team_id from memberships where user_id = auth.uid()
$$;
create policy teammates on memberships for select using (team_id in (select my_teams()));
create policy team on projects using (
  exists (select from memberships m where m.team_id = projects.team_id and m.user_id = (select auth.uid()))
);
create policy leave on memberships for delete to authenticated using (user_id = auth.uid());
