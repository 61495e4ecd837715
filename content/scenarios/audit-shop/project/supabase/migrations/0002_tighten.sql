drop policy if exists "Enable access for signed in users" on carts;
create policy own on carts to authenticated using (user_id = auth.uid());
create policy own on payments for select to authenticated using (user_id = auth.uid());
