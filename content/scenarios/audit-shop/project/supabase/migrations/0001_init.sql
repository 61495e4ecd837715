create table products (id bigint primary key, name text not null);
alter table products enable row level security;
create policy catalogue on products for select using (true);

create table carts (user_id uuid not null references auth.users, product_id bigint not null references products);
alter table carts enable row level security;
create policy "Enable access for signed-in users" on carts for select to authenticated using (true);

create table payments (id bigint primary key, user_id uuid not null references auth.users, cents integer not null);
revoke insert, update on payments from anon, authenticated;
