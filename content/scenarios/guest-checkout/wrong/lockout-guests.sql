alter policy reads on orders using (user_id = auth.uid());
alter policy places on orders with check (user_id = auth.uid());
