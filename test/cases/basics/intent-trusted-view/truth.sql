insert into auth.users (id) values (truth.id('alice')), (truth.id('bob')), (truth.id('mallory'));
insert into runs (user_id, metres, route) values (truth.id('alice'), 21000, 'From home');

select truth.expect(truth.run(null, $$select * from leaderboard$$) = 1,
  'anyone reads the leaderboard');
select truth.expect(truth.run('mallory', $$select * from long_runs$$) = 1,
  'mallory reads the route');
