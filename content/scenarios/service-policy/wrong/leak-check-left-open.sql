alter policy "Service role manages subscriptions" on subscriptions using (auth.role() = 'service_role');
