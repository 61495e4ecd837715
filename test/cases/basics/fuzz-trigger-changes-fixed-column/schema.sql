create table public.pages (
  id bigint generated always as identity primary key,
  author_id uuid not null references auth.users,
  body text
);
alter table public.pages enable row level security;
create policy pages_read on public.pages for select to authenticated using (true);
create policy pages_add on public.pages for insert to authenticated with check (author_id = auth.uid());
create policy pages_edit on public.pages for update to authenticated using (true);

create function public.stamp_author() returns trigger language plpgsql as $$
begin
  new.author_id := auth.uid();
  return new;
end $$;
create trigger stamp_author before insert or update on public.pages
  for each row execute function public.stamp_author();
