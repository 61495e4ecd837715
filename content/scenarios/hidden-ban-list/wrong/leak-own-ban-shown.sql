create policy own on bans for select to authenticated using (user_id = auth.uid());
