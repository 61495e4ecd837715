alter table contacts force row level security;
