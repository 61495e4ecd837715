create or replace function accept(invitation bigint) returns void
language plpgsql security definer set search_path = public as $$
declare
  sent invitations;
begin
  select * into sent from invitations where id = invitation;
  if not found or sent.invitee is distinct from auth.uid() then raise exception 'no such invitation'; end if;
  insert into members values (sent.team_id, auth.uid());
end $$;
