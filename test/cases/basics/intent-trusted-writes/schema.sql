create table public.follows (
  follower_id uuid not null references auth.users,
  author_id uuid not null references auth.users,
  primary key (follower_id, author_id)
);
alter table public.follows enable row level security;
create policy follows_own on public.follows to authenticated using (follower_id = auth.uid());

create table public.close_friends (
  author_id uuid not null references auth.users,
  friend_id uuid not null references auth.users,
  primary key (author_id, friend_id)
);
alter table public.close_friends enable row level security;
create policy close_friends_read on public.close_friends for select to authenticated
  using (auth.uid() in (author_id, friend_id));
create policy close_friends_add on public.close_friends for insert to authenticated
  with check (auth.uid() in (author_id, friend_id));

create table public.stories (
  id bigint generated always as identity primary key,
  author_id uuid not null references auth.users,
  audience text not null check (audience in ('followers', 'close')),
  body text not null
);
alter table public.stories enable row level security;
create policy stories_own on public.stories to authenticated using (author_id = auth.uid());
create policy stories_followers on public.stories for select to authenticated using (
  audience = 'followers' and author_id in (select author_id from public.follows where follower_id = auth.uid()));
create policy stories_close on public.stories for select to authenticated using (
  author_id in (select author_id from public.close_friends where friend_id = auth.uid()));
