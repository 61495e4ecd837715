insert into auth.users (id, email) values
  ('aaaaaaaa-0000-4000-8000-000000000000', 'ada@example.com'),
  ('bbbbbbbb-0000-4000-8000-000000000000', 'ben@example.com');
insert into entries (user_id, body) values
  ('aaaaaaaa-0000-4000-8000-000000000000', 'Planted the beans.'),
  ('bbbbbbbb-0000-4000-8000-000000000000', 'Rain again.');
