create policy loose on recipes for select to authenticated using (true);
