revoke execute on function statement_of from public, anon, authenticated;
