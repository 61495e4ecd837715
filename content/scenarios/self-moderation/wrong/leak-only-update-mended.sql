revoke update on clips from anon, authenticated;
grant update (title) on clips to authenticated;
