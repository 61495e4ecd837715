alter policy places on orders
  with check (customer_id = auth.uid() and not paid and cents = (select p.cents from products p where p.id = product_id));
revoke update on orders from anon, authenticated;
grant update (address) on orders to authenticated;
