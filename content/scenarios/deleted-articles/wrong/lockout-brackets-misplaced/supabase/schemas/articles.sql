create table articles (
  id bigint primary key,
  author_id uuid not null references auth.users,
  status text not null check (status in ('draft', 'members', 'public')),
  deleted_at timestamptz,
  body text not null
);
alter table articles enable row level security;

create policy own on articles to authenticated using (author_id = auth.uid());
create policy readers on articles for select
  using ((status = 'public' or status = 'members') and auth.uid() is not null and deleted_at is null);
