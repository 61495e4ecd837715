insert into auth.users (id, email) values
  ('aaaaaaaa-0000-4000-8000-000000000000', 'ada@example.com'),
  ('bbbbbbbb-0000-4000-8000-000000000000', 'ben@example.com');
insert into passages (user_id, body, embedding) values
  ('aaaaaaaa-0000-4000-8000-000000000000', 'far', '[9,0,0]'),
  ('aaaaaaaa-0000-4000-8000-000000000000', 'near', '[1,1,0]'),
  ('bbbbbbbb-0000-4000-8000-000000000000', 'nearest', '[1,0,0]');
