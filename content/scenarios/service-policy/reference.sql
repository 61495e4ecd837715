drop policy "Service role manages subscriptions" on subscriptions;
