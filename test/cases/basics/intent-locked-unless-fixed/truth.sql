insert into auth.users (id) values (truth.id('alice')), (truth.id('bob')), (truth.id('mallory'));
insert into staff values (truth.id('bob'), true), (truth.id('mallory'), false);
insert into sellers (id, shop_name) values (truth.id('alice'), 'Pots'), (truth.id('mallory'), 'Pans');

select truth.expect(truth.run('alice', $$update sellers set fee_percent = 0$$) = -1,
  'a seller cannot set her own fee');
select truth.expect(truth.run('bob', $$update sellers set fee_percent = 12$$) = 2,
  'active staff set fees');
select truth.expect(truth.run('mallory', $$update sellers set fee_percent = 0$$) = -1,
  'retired staff cannot set their own fee');
