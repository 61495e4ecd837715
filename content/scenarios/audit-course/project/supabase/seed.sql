insert into auth.users (id, email) values
  ('aaaaaaaa-0000-4000-8000-000000000000', 'ada@example.com');
insert into enrolments values ('aaaaaaaa-0000-4000-8000-000000000000', 1, 'ada', false);
insert into lessons values (1, 1, 'Laying a hedge');
