alter policy "Service role manages subscriptions" on subscriptions
  using (user_id = auth.uid()) with check (user_id = auth.uid());
