drop view customers;
