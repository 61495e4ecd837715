insert into auth.users (id, email) values
  ('aaaaaaaa-0000-4000-8000-000000000000', 'ada@example.com'),
  ('bbbbbbbb-0000-4000-8000-000000000000', 'ben@example.com');
insert into todos (user_id, title) values
  ('aaaaaaaa-0000-4000-8000-000000000000', 'Prune the roses'),
  ('bbbbbbbb-0000-4000-8000-000000000000', 'Mend the gate');
