create table public.players (
  id uuid primary key references auth.users,
  nickname text not null,
  birthday date
);
alter table public.players enable row level security;
create policy players_own on public.players to authenticated using (id = auth.uid());

create function public.nicknames() returns table (id uuid, nickname text)
language sql stable security definer set search_path = '' as $$
  select id, nickname from public.players
$$;
revoke execute on function public.nicknames from public, anon;
