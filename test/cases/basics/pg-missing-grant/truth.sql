insert into auth.users (id) values (truth.id('alice')), (truth.id('bob')), (truth.id('mallory'));
insert into crew values (truth.id('boat'), truth.id('alice'));
insert into log_entries (boat_id, body) values (truth.id('boat'), 'Calm');

select truth.expect(truth.run('alice', $$select * from log_entries$$) = -1,
  'the crew cannot read their log');
select truth.expect(truth.run('alice', $$insert into log_entries (boat_id, body) values (truth.id('boat'), 'Wind')$$) = -1,
  'the crew cannot add to it');
select truth.expect(truth.run('mallory', $$select * from log_entries$$) = -1,
  'a stranger reads nothing');
