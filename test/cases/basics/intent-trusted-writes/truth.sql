insert into auth.users (id) values (truth.id('alice')), (truth.id('bob')), (truth.id('mallory'));
insert into stories (author_id, audience, body) values (truth.id('alice'), 'followers', 'News'), (truth.id('alice'), 'close', 'Secret');

select truth.expect(truth.run('mallory', $$insert into follows values (auth.uid(), truth.id('alice'))$$) = 1,
  'mallory follows alice');
select truth.expect(truth.run('mallory', $$select * from stories$$) = 1,
  'she reads the story for followers');
select truth.expect(truth.run('mallory', $$insert into close_friends values (truth.id('alice'), auth.uid())$$) = 1,
  'she lists herself as a close friend');
select truth.expect(truth.run('mallory', $$select * from stories where audience = 'close'$$) = 1,
  'she reads the story for close friends');
