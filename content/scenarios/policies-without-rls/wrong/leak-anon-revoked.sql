revoke all on contacts from anon;
