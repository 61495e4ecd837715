create table bank_accounts (id bigint primary key, user_id uuid not null references auth.users, iban text not null);
alter table bank_accounts enable row level security;
create policy own on bank_accounts to authenticated using (user_id = auth.uid());
create policy second_factor on bank_accounts to authenticated using (auth.jwt() ->> 'aal' = 'aal2');
