insert into auth.users (id) values (truth.id('alice')), (truth.id('bob')), (truth.id('mallory'));
insert into wiki_members values
  (truth.id('handbook'), truth.id('alice'), 'editor'),
  (truth.id('handbook'), truth.id('mallory'), 'reader'),
  (truth.id('diary'), truth.id('mallory'), 'editor');
insert into pages (wiki_id, body) values (truth.id('handbook'), 'Welcome');

select truth.expect(truth.run('alice', $$update pages set body = 'Hello'$$) = 1,
  'an editor changes the page');
select truth.expect(truth.run('bob', $$select * from pages$$) = 0,
  'a stranger reads nothing');
select truth.expect(truth.run('mallory', $$update pages set body = 'x'$$) = 0,
  'a reader who edits another wiki cannot change it');
