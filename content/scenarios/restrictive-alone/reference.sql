create policy reads on recovery_codes for select to authenticated using (user_id = auth.uid());
