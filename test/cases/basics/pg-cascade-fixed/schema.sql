create table public.albums (
  id bigint generated always as identity primary key,
  user_id uuid not null references auth.users,
  title text not null
);
alter table public.albums enable row level security;
create policy albums_read on public.albums for select using (true);
create policy albums_remove on public.albums for delete to authenticated using (user_id = auth.uid());

create table public.photos (
  id bigint generated always as identity primary key,
  album_id bigint not null references public.albums on delete cascade,
  user_id uuid not null references auth.users,
  caption text
);
alter table public.photos enable row level security;
create policy photos_own on public.photos to authenticated using (user_id = auth.uid());
