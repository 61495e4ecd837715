drop foreign table stripe_customers;
