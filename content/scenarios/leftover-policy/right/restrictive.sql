create policy only_own on messages as restrictive for select using (user_id = auth.uid());
