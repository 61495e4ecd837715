alter table entries enable row level security;
revoke all on entries from anon;
create function is_me(who uuid) returns boolean language plpgsql stable as $$
begin
  if auth.uid() is null then return false; end if;
  return who is not distinct from auth.uid();
end $$;
create policy open on entries using (true);
create policy fence on entries as restrictive using (is_me(user_id)) with check (is_me(user_id));
