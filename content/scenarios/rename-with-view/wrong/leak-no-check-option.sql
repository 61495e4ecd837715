alter table todos rename to tasks;
create view todos as select * from tasks where user_id = auth.uid();
