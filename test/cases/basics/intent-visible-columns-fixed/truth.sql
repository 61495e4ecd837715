insert into auth.users (id) values (truth.id('alice')), (truth.id('bob')), (truth.id('mallory'));
insert into members values (truth.id('alice'), 'alice', true, '555-0100'), (truth.id('bob'), 'bob', false, null);

select truth.expect(truth.run(null, $$select handle from directory$$) = 1,
  'anyone reads the handles of listed members only');
select truth.expect(truth.run('mallory', $$select * from members$$) = 0,
  'the table hides other members');
select truth.expect(truth.run(null, $$select from directory where phone = '555-0100'$$) = -1,
  'anon cannot read a phone number');
