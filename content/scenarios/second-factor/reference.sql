drop policy second_factor on bank_accounts;
create policy second_factor on bank_accounts as restrictive to authenticated using (auth.jwt() ->> 'aal' = 'aal2');
