create table entries (
  id bigint generated always as identity primary key,
  user_id uuid not null references auth.users,
  body text not null
);
