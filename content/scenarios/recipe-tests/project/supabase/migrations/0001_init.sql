create table recipes (
  id bigint primary key,
  author_id uuid not null,
  title text not null,
  is_published boolean not null default false
);
alter table recipes enable row level security;
create policy reads on recipes for select to authenticated using (is_published or author_id = auth.uid());
create policy creates on recipes for insert to authenticated with check (author_id = auth.uid());
create policy deletes on recipes for delete to authenticated using (author_id = auth.uid());
