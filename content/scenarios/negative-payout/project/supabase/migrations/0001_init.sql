create table wallets (user_id uuid primary key references auth.users, balance bigint not null, pending bigint not null);
alter table wallets enable row level security;
create policy own on wallets for select to authenticated using (user_id = auth.uid());

create function request_payout(amount bigint) returns void
language plpgsql security definer set search_path = public as $$
begin
  update wallets set balance = balance - amount, pending = pending + amount
  where user_id = auth.uid() and balance >= amount;
  if not found then raise exception 'not enough funds'; end if;
end $$;
