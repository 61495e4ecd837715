alter policy reads on orders using (user_id = auth.uid());
