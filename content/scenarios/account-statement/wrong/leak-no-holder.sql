create or replace function statement_of(account bigint) returns table (memo text, cents integer)
language plpgsql stable security definer set search_path = public as $$
begin
  if (select holder from accounts where id = account) <> auth.uid() then
    raise exception 'not your account';
  end if;
  return query select e.memo, e.cents from ledger e where e.account_id = account;
end $$;
revoke execute on function statement_of from public, anon;
