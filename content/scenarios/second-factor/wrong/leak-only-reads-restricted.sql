drop policy second_factor on bank_accounts;
create policy second_factor on bank_accounts as restrictive for select to authenticated
  using (auth.jwt() ->> 'aal' = 'aal2');
