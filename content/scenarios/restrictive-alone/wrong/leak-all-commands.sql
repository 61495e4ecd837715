create policy base on recovery_codes to authenticated using (true);
