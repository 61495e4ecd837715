insert into auth.users (id) values (truth.id('alice')), (truth.id('bob')), (truth.id('mallory'));
insert into wallets (user_id, cents) values (truth.id('alice'), 500);

select truth.expect(truth.run('mallory', $$update wallets set cents = 0$$) = 0,
  'nobody updates a wallet directly');
select truth.expect(truth.run('mallory', $$insert into payments (payer_id, wallet_id, cents) values (auth.uid(), 1, 100)$$) = -1,
  'mallory cannot pay from the wallet of alice');
select truth.expect((select cents = 500 from wallets),
  'the wallet is as it was');
