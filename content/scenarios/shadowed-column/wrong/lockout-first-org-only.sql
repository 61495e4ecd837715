alter policy org on reports using (org_id = (select org_id from members where user_id = auth.uid() limit 1));
