insert into auth.users (id) values (truth.id('mallory'));
insert into notices values (1, 7, false), (2, 7, true);

select truth.expect(truth.run('mallory', 'delete from notices', '{"app_metadata": {"team": ""}}') = 1,
  'with an empty claim, mallory deletes only the archived notice');
