create table notes (id bigint primary key, user_id uuid not null references auth.users, body text not null);
alter table notes enable row level security;
create policy own on notes to authenticated using (user_id = auth.uid());

create function get_secret(wanted text) returns text language sql security definer set search_path = ''
as $$ select decrypted_secret from vault.decrypted_secrets where name = wanted $$;
