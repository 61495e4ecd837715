insert into auth.users (id, email) values
  ('aaaaaaaa-0000-4000-8000-000000000000', 'ada@example.com'),
  ('bbbbbbbb-0000-4000-8000-000000000000', 'ben@example.com');
insert into bans values (1, 'bbbbbbbb-0000-4000-8000-000000000000', null), (2, null, '192.0.2.7');
insert into topics values (1, 'Slugs');
