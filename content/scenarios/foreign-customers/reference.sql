revoke all on stripe_customers from anon, authenticated;
