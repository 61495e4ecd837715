insert into auth.users (id, email) values
  ('aaaaaaaa-0000-4000-8000-000000000000', 'ada@example.com');
insert into patients values ('aaaaaaaa-0000-4000-8000-000000000000', 'Ada');
insert into visits values (1, 'aaaaaaaa-0000-4000-8000-000000000000', 'Check-up');
insert into notes values (1, 'aaaaaaaa-0000-4000-8000-000000000000', 'Sleeps badly.');
