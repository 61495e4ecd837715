insert into auth.users (id, email) values
  ('aaaaaaaa-0000-4000-8000-000000000000', 'ada@example.com');
insert into accounts values (1, 'aaaaaaaa-0000-4000-8000-000000000000'), (2, null);
insert into ledger values (1, 1, 'Seeds', -450), (2, 2, 'Final payout', -90000);
