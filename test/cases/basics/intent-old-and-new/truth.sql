insert into auth.users (id) values (truth.id('alice')), (truth.id('bob')), (truth.id('mallory'));
insert into expenses (user_id, cents) values (truth.id('alice'), 100), (truth.id('mallory'), 900);

select truth.expect(truth.run('alice', $$update expenses set status = 'submitted'$$) = 1,
  'alice submits her draft');
select truth.expect(truth.run('alice', $$update expenses set cents = 200$$) = 0,
  'she cannot edit it afterwards');
select truth.expect(truth.run('mallory', $$update expenses set status = 'approved'$$) = 1,
  'mallory approves her own');
