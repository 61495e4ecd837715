alter policy org on reports
  using (exists (select 1 from members where user_id = auth.uid() and org_id = members.org_id));
