create table public.reviews (
  id uuid primary key default gen_random_uuid(),
  author_id uuid not null references auth.users,
  product_code text not null,
  stars smallint not null check (stars between 1 and 5),
  body text
);
alter table public.reviews enable row level security;
create policy reviews_read on public.reviews for select using (true);
create policy reviews_write on public.reviews for insert to authenticated with check (author_id = auth.uid());
create policy reviews_edit on public.reviews for update to authenticated using (author_id = auth.uid());

revoke update on public.reviews from anon, authenticated;
grant update (stars, body) on public.reviews to authenticated;
