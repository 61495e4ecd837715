insert into auth.users (id, email) values
  ('aaaaaaaa-0000-4000-8000-000000000000', 'ada@example.com'),
  ('bbbbbbbb-0000-4000-8000-000000000000', 'ben@example.com');
insert into articles values
  (1, 'aaaaaaaa-0000-4000-8000-000000000000', 'public', null, 'On hedges'),
  (2, 'aaaaaaaa-0000-4000-8000-000000000000', 'public', '2026-03-01', 'A rash opinion'),
  (3, 'bbbbbbbb-0000-4000-8000-000000000000', 'members', null, 'Minutes');
