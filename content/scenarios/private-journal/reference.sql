alter table entries enable row level security;
create policy own on entries to authenticated using (user_id = (select auth.uid()));
