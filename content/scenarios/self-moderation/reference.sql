revoke insert, update on clips from anon, authenticated;
grant insert (id, user_id, title), update (title) on clips to authenticated;
