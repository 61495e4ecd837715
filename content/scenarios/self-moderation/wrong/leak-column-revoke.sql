revoke insert (status), update (status) on clips from anon, authenticated;
