create table archived_orders (like orders including all);
alter table archived_orders enable row level security;
create policy own on archived_orders for select to authenticated using (user_id = auth.uid());

create function archive_orders() returns void language plpgsql set search_path = public as $$
begin
  insert into archived_orders select * from orders where is_closed;
  delete from orders where is_closed;
end $$;
revoke execute on function archive_orders from public, anon, authenticated;
