insert into auth.users (id, email) values
  ('aaaaaaaa-0000-4000-8000-000000000000', 'ada@example.com'),
  ('bbbbbbbb-0000-4000-8000-000000000000', 'ben@example.com');
insert into staff values (1, 'aaaaaaaa-0000-4000-8000-000000000000', 'admin'), (2, 'bbbbbbbb-0000-4000-8000-000000000000', 'admin');
insert into payslips values (1, 1, 310000), (2, 2, 280000);
