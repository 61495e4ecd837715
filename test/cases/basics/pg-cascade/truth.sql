insert into auth.users (id) values (truth.id('alice')), (truth.id('bob')), (truth.id('mallory'));
insert into albums (user_id, title) values (truth.id('alice'), 'Summer');
insert into photos (album_id, user_id) values (1, truth.id('bob'));

select truth.expect(truth.run('mallory', $$delete from photos$$) = 0,
  'the policy on photos holds');
select truth.expect(truth.run('mallory', $$delete from albums$$) = 1,
  'mallory removes the album');
select truth.expect(not exists (select from photos),
  'the photo went with it');
