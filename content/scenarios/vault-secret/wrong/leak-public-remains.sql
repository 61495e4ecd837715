revoke execute on function get_secret from anon, authenticated;
