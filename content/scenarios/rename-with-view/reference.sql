alter table todos rename to tasks;
create view todos with (security_invoker) as select * from tasks;
