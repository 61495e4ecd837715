insert into auth.users (id) values (truth.id('alice')), (truth.id('bob')), (truth.id('mallory'));
insert into private.bookmarks (user_id, url) values (truth.id('alice'), 'https://example.com');

select truth.expect(truth.run('mallory', $$select * from starred_bookmarks$$) = 0,
  'the view hides the rows of others');
select truth.expect(truth.run('mallory', $$delete from starred_bookmarks$$) = 0,
  'and keeps them from a delete');
select truth.expect(truth.run('mallory', $$insert into starred_bookmarks (user_id, url, starred) values (auth.uid(), 'x', false)$$) = -1,
  'the check option tests the outer condition');
select truth.expect(truth.run('mallory', $$insert into starred_bookmarks (user_id, url) values (truth.id('alice'), 'x')$$) = -1,
  'mallory cannot store a row for alice');
