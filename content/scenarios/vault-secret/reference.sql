revoke execute on function get_secret from public, anon, authenticated;
