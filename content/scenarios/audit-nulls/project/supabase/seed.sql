insert into auth.users (id, email) values
  ('aaaaaaaa-0000-4000-8000-000000000000', 'ada@example.com');
insert into drafts values (1, 'aaaaaaaa-0000-4000-8000-000000000000', 'Dear Ben');
