create table recovery_codes (
  id bigint primary key,
  user_id uuid not null references auth.users,
  hint text not null
);
alter table recovery_codes enable row level security;
create policy own on recovery_codes as restrictive for select to authenticated using (user_id = auth.uid());
create policy mfa on recovery_codes as restrictive for select to authenticated using (auth.jwt() ->> 'aal' = 'aal2');
