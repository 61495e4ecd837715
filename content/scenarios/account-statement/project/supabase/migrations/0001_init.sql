create table accounts (id bigint primary key, holder uuid references auth.users);
alter table accounts enable row level security;
create policy own on accounts for select to authenticated using (holder = auth.uid());

create table ledger (
  id bigint primary key,
  account_id bigint not null references accounts,
  memo text not null,
  cents integer not null
);
alter table ledger enable row level security;
create policy own on ledger for select to authenticated
  using (account_id in (select id from accounts where holder = auth.uid()));

create function statement_of(account bigint) returns table (memo text, cents integer)
language plpgsql stable security definer set search_path = public as $$
begin
  return query select e.memo, e.cents from ledger e where e.account_id = account;
end $$;
