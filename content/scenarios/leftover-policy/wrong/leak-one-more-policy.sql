create policy only_own on messages for select using (user_id = auth.uid());
