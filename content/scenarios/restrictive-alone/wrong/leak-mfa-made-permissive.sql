drop policy own on recovery_codes;
drop policy mfa on recovery_codes;
create policy own on recovery_codes for select to authenticated using (user_id = auth.uid());
create policy mfa on recovery_codes for select to authenticated using (auth.jwt() ->> 'aal' = 'aal2');
