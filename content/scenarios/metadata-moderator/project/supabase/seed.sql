insert into auth.users (id, raw_app_meta_data) values ('aaaaaaaa-0000-4000-8000-000000000000', '{"role": "moderator"}');
insert into reports values (1, 'Spam in the forum');
