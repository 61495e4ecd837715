create function is_banned() returns boolean language sql stable security definer set search_path = public as $$
  select auth.uid() in (select user_id from bans)
$$;
alter policy unbanned on topics using (not is_banned());
