alter table todos rename to tasks;
create view todos with (security_barrier) as
  select id, user_id, title from tasks where user_id = auth.uid() with check option;
