insert into auth.users (id, email) values
  ('aaaaaaaa-0000-4000-8000-000000000000', 'ada@example.com'),
  ('bbbbbbbb-0000-4000-8000-000000000000', 'ben@example.com');
update profiles set role = 'admin' where id = 'aaaaaaaa-0000-4000-8000-000000000000';
insert into salaries values (1, 410000);
