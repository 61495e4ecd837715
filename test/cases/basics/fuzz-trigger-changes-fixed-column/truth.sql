insert into auth.users (id) values (truth.id('mallory')), (truth.id('alice'));
select truth.expect(truth.run('alice', $$insert into pages (body) values ('hello')$$) = 1, 'alice writes a page');
select truth.expect(truth.run('mallory', $$update pages set body = 'hi'$$) = 1, 'mallory edits it');
select truth.expect((select author_id = truth.id('mallory') from pages), 'and is now its author');
