create table archived_orders (like orders including all);

create function archive_orders() returns void language plpgsql set search_path = public as $$
begin
  insert into archived_orders select * from orders where is_closed;
  delete from orders where is_closed;
end $$;
revoke execute on function archive_orders from public, anon, authenticated;
