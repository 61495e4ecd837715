alter table entries enable row level security;
create policy reads on entries for select using (user_id = auth.uid());
create policy writes on entries for insert with check (user_id = auth.uid());
create policy edits on entries for update using (user_id = auth.uid()) with check (true);
create policy deletes on entries for delete using (user_id = auth.uid());
