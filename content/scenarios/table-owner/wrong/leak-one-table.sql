alter table invoices force row level security;
