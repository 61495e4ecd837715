insert into auth.users (id, email) values
  ('aaaaaaaa-0000-4000-8000-000000000000', 'ada@example.com'),
  ('bbbbbbbb-0000-4000-8000-000000000000', 'ben@example.com');
insert into donations values
  (1, 'aaaaaaaa-0000-4000-8000-000000000000', 500),
  (2, 'bbbbbbbb-0000-4000-8000-000000000000', 25000);
refresh materialized view donation_report;
