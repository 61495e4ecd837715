alter policy reads on orders using (user_id is not distinct from auth.uid());
