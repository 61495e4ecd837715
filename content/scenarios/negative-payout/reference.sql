create or replace function request_payout(amount bigint) returns void
language plpgsql security definer set search_path = public as $$
begin
  if amount <= 0 then raise exception 'the amount must be positive'; end if;
  update wallets set balance = balance - amount, pending = pending + amount
  where user_id = auth.uid() and balance >= amount;
  if not found then raise exception 'not enough funds'; end if;
end $$;
