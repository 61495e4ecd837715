create policy loose on recipes for delete to authenticated using (true);
