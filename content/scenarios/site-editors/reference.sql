alter policy editors_write on pages
  using (auth.uid() in (select user_id from editors))
  with check (auth.uid() in (select user_id from editors));
