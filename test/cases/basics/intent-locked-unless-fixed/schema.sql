create table public.staff (
  user_id uuid primary key references auth.users,
  active boolean not null default true
);
alter table public.staff enable row level security;
create policy staff_self on public.staff for select to authenticated using (user_id = auth.uid());

create table public.sellers (
  id uuid primary key references auth.users,
  shop_name text not null,
  fee_percent integer not null default 10
);
alter table public.sellers enable row level security;
create policy sellers_read on public.sellers for select using (true);
create policy sellers_edit on public.sellers for update to authenticated
  using (id = auth.uid() or exists (select 1 from public.staff where user_id = auth.uid() and active));

create function public.guard_fee() returns trigger language plpgsql as $$
begin
  if new.fee_percent is distinct from old.fee_percent
    and not exists (select 1 from public.staff where user_id = auth.uid() and active) then
    raise exception 'Only staff set fees';
  end if;
  return new;
end $$;
create trigger guard_fee before update on public.sellers for each row execute function public.guard_fee();
