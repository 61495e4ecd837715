revoke update on messages from anon, authenticated;
grant update (is_read) on messages to authenticated;
