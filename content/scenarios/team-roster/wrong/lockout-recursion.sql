alter table memberships enable row level security;
alter table projects enable row level security;
create policy teammates on memberships for select to authenticated
  using (team_id in (select team_id from memberships where user_id = auth.uid()));
create policy team on projects to authenticated
  using (team_id in (select team_id from memberships where user_id = auth.uid()));
create policy leave on memberships for delete to authenticated using (user_id = auth.uid());
