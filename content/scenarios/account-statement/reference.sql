create or replace function statement_of(account bigint) returns table (memo text, cents integer)
language plpgsql stable security definer set search_path = public as $$
begin
  if not exists (select 1 from accounts where id = account and holder = auth.uid()) then
    raise exception 'not your account';
  end if;
  return query select e.memo, e.cents from ledger e where e.account_id = account;
end $$;
