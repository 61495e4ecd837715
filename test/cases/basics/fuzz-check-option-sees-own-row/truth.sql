insert into auth.users (id) values (truth.id('mallory')), (truth.id('alice')), (truth.id('bob'));
insert into members values (1, truth.id('alice'));

select truth.expect(truth.run('mallory', format('insert into teammates values (1, %L)', truth.id('bob'))) = -1,
  'mallory cannot add bob to a team that she is not in');
select truth.expect(truth.run('mallory', $$insert into teammates values (1, auth.uid())$$) = 1,
  'but she can add herself');
