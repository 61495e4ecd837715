create table invitations (id bigint primary key, team_id bigint not null, invitee uuid not null references auth.users);
alter table invitations enable row level security;
create policy reads on invitations for select to authenticated using (invitee = auth.uid());

create table members (team_id bigint, user_id uuid references auth.users, primary key (team_id, user_id));
alter table members enable row level security;
create policy reads on members for select to authenticated using (user_id = auth.uid());
create policy joins on members for insert to authenticated
  with check (user_id = auth.uid() and team_id in (select team_id from invitations));

create function accept(invitation bigint) returns void
language plpgsql security definer set search_path = public as $$
declare
  sent invitations;
begin
  select * into sent from invitations where id = invitation;
  if not found then raise exception 'no such invitation'; end if;
  insert into members values (sent.team_id, auth.uid());
end $$;
