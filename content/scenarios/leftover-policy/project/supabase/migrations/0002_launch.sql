create policy own on messages for select to authenticated using (user_id = auth.uid());
