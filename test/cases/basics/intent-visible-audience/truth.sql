insert into auth.users (id) values (truth.id('alice')), (truth.id('bob')), (truth.id('mallory'));
insert into players values (truth.id('alice'), 'ace', '2001-02-03');

select truth.expect(truth.run('bob', $$select * from nicknames()$$) = 1,
  'a signed-in user reads nicknames');
select truth.expect(truth.run(null, $$select * from nicknames()$$) = 1,
  'anon reads them through the grant to PUBLIC');
