create extension if not exists vector schema extensions;

create table passages (
  id bigint generated always as identity primary key,
  user_id uuid not null references auth.users,
  body text not null,
  embedding vector(3) not null
);
