revoke all on stripe_customers from public, anon;
