insert into auth.users (id) values (truth.id('alice')), (truth.id('bob')), (truth.id('mallory'));
insert into journal_entries (user_id, body) values (truth.id('alice'), 'Dear diary');

select truth.expect(truth.run('alice', $$select * from export_rows('journal_entries')$$) = 1,
  'alice exports her entry');
select truth.expect(truth.run('mallory', $$select * from export_rows('journal_entries')$$) = 1,
  'mallory exports it');
