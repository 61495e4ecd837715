alter policy org on reports
  using (exists (select 1 from members m where m.user_id = auth.uid() and m.org_id = reports.org_id));
