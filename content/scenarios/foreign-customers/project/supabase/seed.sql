insert into auth.users (id, email) values
  ('aaaaaaaa-0000-4000-8000-000000000000', 'ada@example.com'),
  ('bbbbbbbb-0000-4000-8000-000000000000', 'ben@example.com');
insert into notes values (1, 'aaaaaaaa-0000-4000-8000-000000000000', 'Chase the invoice.');
