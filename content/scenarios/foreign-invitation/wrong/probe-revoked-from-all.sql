revoke execute on function accept from public, anon, authenticated;
