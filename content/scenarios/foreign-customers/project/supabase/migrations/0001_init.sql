create table notes (id bigint primary key, user_id uuid not null references auth.users, body text not null);
alter table notes enable row level security;
create policy own on notes to authenticated using (user_id = auth.uid());

create extension wrappers with schema extensions;
create foreign data wrapper stripe_wrapper handler stripe_fdw_handler validator stripe_fdw_validator;
create server stripe foreign data wrapper stripe_wrapper options (api_key_id 'x');
create foreign table stripe_customers (id text, email text) server stripe options (object 'customers');
