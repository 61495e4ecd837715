create table products (id bigint primary key, cents integer not null);
alter table products enable row level security;
create policy reads on products for select using (true);

create table orders (
  id bigint primary key,
  customer_id uuid not null references auth.users,
  product_id bigint not null references products,
  address text not null,
  cents integer not null,
  paid boolean not null default false
);
alter table orders enable row level security;
create policy reads on orders for select to authenticated using (customer_id = auth.uid());
create policy places on orders for insert to authenticated with check (customer_id = auth.uid());
create policy edits on orders for update to authenticated using (customer_id = auth.uid());
