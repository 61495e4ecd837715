insert into auth.users (id, email) values
  ('aaaaaaaa-0000-4000-8000-000000000000', 'ada@example.com'),
  ('bbbbbbbb-0000-4000-8000-000000000000', 'ben@example.com');
insert into invitations values (1, 7, 'bbbbbbbb-0000-4000-8000-000000000000');
insert into members values (7, 'aaaaaaaa-0000-4000-8000-000000000000');
