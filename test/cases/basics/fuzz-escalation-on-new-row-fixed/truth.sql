insert into auth.users (id) values (truth.id('mallory'));
insert into expenses (user_id) values (truth.id('mallory'));

select truth.expect(truth.run('mallory', $$update expenses set status = 'approved'$$) = -1,
  'mallory cannot approve her draft');
select truth.expect(truth.run('mallory', $$insert into approvers values (auth.uid())$$) = -1,
  'nor make herself an approver');
insert into approvers values (truth.id('mallory'));
select truth.expect(truth.run('mallory', $$update expenses set status = 'approved'$$) = 1,
  'an approver can');
