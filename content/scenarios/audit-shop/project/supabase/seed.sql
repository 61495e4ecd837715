insert into auth.users (id, email) values
  ('aaaaaaaa-0000-4000-8000-000000000000', 'ada@example.com'),
  ('bbbbbbbb-0000-4000-8000-000000000000', 'ben@example.com');
insert into products values (1, 'Trowel');
insert into carts values ('aaaaaaaa-0000-4000-8000-000000000000', 1);
insert into payments values (1, 'bbbbbbbb-0000-4000-8000-000000000000', 900);
