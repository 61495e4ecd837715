create function is_banned() returns boolean language sql stable security definer set search_path = public as $$
  select exists (select 1 from bans where user_id = auth.uid())
$$;
alter policy unbanned on topics using (not is_banned());
