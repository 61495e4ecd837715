create table public.wallets (
  id bigint generated always as identity primary key,
  user_id uuid not null references auth.users,
  cents integer not null default 0
);
alter table public.wallets enable row level security;
create policy wallets_read on public.wallets for select to authenticated using (user_id = auth.uid());

create table public.payments (
  id bigint generated always as identity primary key,
  payer_id uuid not null references auth.users,
  wallet_id bigint not null references public.wallets,
  cents integer not null check (cents > 0)
);
alter table public.payments enable row level security;
create policy payments_read on public.payments for select to authenticated using (payer_id = auth.uid());
create policy payments_add on public.payments for insert to authenticated with check (payer_id = auth.uid());

create function public.charge_wallet() returns trigger
language plpgsql security definer set search_path = '' as $$
begin
  update public.wallets set cents = cents - new.cents where id = new.wallet_id and user_id = new.payer_id;
  if not found then raise exception 'No such wallet'; end if;
  return null;
end $$;
create trigger charge_wallet after insert on public.payments for each row execute function public.charge_wallet();
