revoke all on customers from public, anon;
