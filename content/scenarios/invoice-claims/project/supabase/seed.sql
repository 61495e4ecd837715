insert into auth.users (id, raw_app_meta_data, raw_user_meta_data) values
  ('aaaaaaaa-0000-4000-8000-000000000000', '{"org": "acme", "role": "billing"}', '{"org": "acme", "role": "billing"}'),
  ('bbbbbbbb-0000-4000-8000-000000000000', '{"org": "birch", "role": "staff"}', '{"org": "birch", "role": "staff"}');
insert into invoices (org, cents) values ('acme', 12000), ('birch', 4500);
