insert into auth.users (id) values (truth.id('alice')), (truth.id('bob')), (truth.id('mallory'));

select truth.expect(truth.run('mallory', $$insert into reviews (author_id, product_code, stars) values (auth.uid(), 'kettle', 5)$$) = 1,
  'mallory chooses the product on insert');
select truth.expect(truth.run('mallory', $$update reviews set stars = 1$$) = 1,
  'she edits her review');
select truth.expect(truth.run('mallory', $$update reviews set product_code = 'toaster'$$) = -1,
  'she cannot move it to another product');
