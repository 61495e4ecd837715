insert into auth.users (id) values (truth.id('mallory'));
insert into tasks values (1, null, true), (2, 1, false), (3, 2, false), (4, null, false);

select truth.expect(truth.run('mallory', 'update tasks set is_done = true') = 2,
  'the second task is finished, which opens the third within the same statement');
select truth.expect(not (select is_done from tasks where id = 4), 'a task that nothing opens stays as it was');
