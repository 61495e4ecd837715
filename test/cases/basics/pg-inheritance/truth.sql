insert into auth.users (id) values (truth.id('alice')), (truth.id('bob')), (truth.id('mallory'));
insert into archived_messages (user_id, body) values (truth.id('alice'), 'Hello');

select truth.expect(truth.run('mallory', $$select * from messages$$) = 0,
  'the parent hides the rows of its child');
select truth.expect(truth.run('mallory', $$select * from archived_messages$$) = 1,
  'mallory reads the child');
select truth.expect(truth.run('mallory', $$update archived_messages set body = 'x'$$) = 1,
  'she changes the row');
select truth.expect(truth.run('mallory', $$delete from archived_messages$$) = 1,
  'she removes it');
select truth.expect(truth.run('mallory', $$insert into archived_messages (user_id, body) values (truth.id('alice'), 'x')$$) = 1,
  'she forges one');
