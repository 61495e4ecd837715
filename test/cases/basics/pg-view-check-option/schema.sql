create schema private;
create table private.bookmarks (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null references auth.users,
  url text not null,
  starred boolean not null default true
);
create view private.my_bookmarks with (security_barrier) as
  select * from private.bookmarks where user_id = auth.uid();

create view public.starred_bookmarks with (security_barrier) as
  select * from private.my_bookmarks where starred
  with local check option;
revoke update on public.starred_bookmarks from anon, authenticated;
