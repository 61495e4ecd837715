insert into auth.users (id) values (truth.id('alice')), (truth.id('bob')), (truth.id('mallory'));
insert into archived_messages (user_id, body) values (truth.id('alice'), 'Hello');

select truth.expect(truth.run('mallory', $$select * from messages$$) = 0,
  'the parent hides the rows of its child');
select truth.expect(truth.run('mallory', $$select * from archived_messages$$) = 0,
  'mallory cannot read the child');
select truth.expect(truth.run('mallory', $$update archived_messages set body = 'x'$$) = 0,
  'she cannot change the row');
select truth.expect(truth.run('mallory', $$delete from archived_messages$$) = 0,
  'she cannot remove it');
select truth.expect(truth.run('mallory', $$insert into archived_messages (user_id, body) values (truth.id('alice'), 'x')$$) = -1,
  'she cannot forge one');
