revoke execute on function keep_level from public, anon, authenticated;
