insert into auth.users (id) values (truth.id('alice')), (truth.id('bob')), (truth.id('mallory'));
insert into wishlists (user_id, link_token, wishes) values (truth.id('alice'), truth.id('link'), 'A kite');

select truth.expect(truth.run(null, $$select where open_link(truth.id('link')) = 'A kite'$$) = 1,
  'the link opens the list');
select truth.expect(truth.run('mallory', $$select where print_list(1) = 'A kite'$$) = 1,
  'mallory reads it without the link');
