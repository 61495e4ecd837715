alter table todos rename to tasks;
create view todos as select * from tasks;
