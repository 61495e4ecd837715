create table profiles (
  id uuid primary key references auth.users,
  name text not null,
  is_agent boolean not null default false
);

create table tickets (
  id bigint generated always as identity primary key,
  user_id uuid not null references auth.users,
  body text not null
);
