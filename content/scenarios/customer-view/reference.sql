revoke all on customers from anon, authenticated;
