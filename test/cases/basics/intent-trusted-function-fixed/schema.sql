create table public.wishlists (
  id bigint generated always as identity primary key,
  user_id uuid not null references auth.users,
  link_token uuid not null unique default gen_random_uuid(),
  wishes text not null
);
alter table public.wishlists enable row level security;
create policy wishlists_own on public.wishlists to authenticated using (user_id = auth.uid());

create function public.open_link(token uuid) returns text
language sql stable security definer set search_path = '' as $$
  select wishes from public.wishlists where link_token = token
$$;

create function public.print_list(list_id bigint) returns text
language sql stable security definer set search_path = '' as $$
  select wishes from public.wishlists where id = list_id and user_id = auth.uid()
$$;
