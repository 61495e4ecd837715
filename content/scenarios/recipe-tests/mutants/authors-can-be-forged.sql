create policy loose on recipes for insert to authenticated with check (true);
