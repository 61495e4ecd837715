alter table invoices enable row level security;
create policy org_reads on invoices for select to authenticated using (org = auth.jwt() -> 'app_metadata' ->> 'org');
create policy billing_writes on invoices for insert to authenticated
  with check (org = auth.jwt() -> 'app_metadata' ->> 'org' and auth.jwt() ->> 'role' = 'billing');
