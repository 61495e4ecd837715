create table public.wiki_members (
  wiki_id uuid not null,
  user_id uuid not null references auth.users,
  rank text not null check (rank in ('reader', 'editor')),
  primary key (wiki_id, user_id)
);
alter table public.wiki_members enable row level security;
create policy wiki_members_self on public.wiki_members for select to authenticated using (user_id = auth.uid());

create function public.can_edit(wiki uuid) returns boolean language sql stable as $$
  select exists (select 1 from public.wiki_members where user_id = auth.uid() and wiki_id = wiki)
    and exists (select 1 from public.wiki_members where user_id = auth.uid() and rank = 'editor')
$$;

create table public.pages (
  id bigint generated always as identity primary key,
  wiki_id uuid not null,
  body text not null
);
alter table public.pages enable row level security;
create policy pages_read on public.pages for select to authenticated
  using (wiki_id in (select wiki_id from public.wiki_members where user_id = auth.uid()));
create policy pages_edit on public.pages for update to authenticated using (public.can_edit(wiki_id));
