insert into auth.users (id, email) values
  ('aaaaaaaa-0000-4000-8000-000000000000', 'ada@example.com');
insert into storage.objects (bucket_id, name) values ('scans', 'aaaaaaaa-0000-4000-8000-000000000000/knee.png');
