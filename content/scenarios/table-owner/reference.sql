alter table invoices force row level security;
alter table contacts force row level security;
