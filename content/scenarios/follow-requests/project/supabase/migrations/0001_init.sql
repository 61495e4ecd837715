create table follows (
  follower uuid not null references auth.users,
  followed uuid not null references auth.users,
  is_approved boolean not null default false,
  primary key (follower, followed)
);
alter table follows enable row level security;
create policy sees on follows for select to authenticated using (auth.uid() in (follower, followed));
create policy asks on follows for insert to authenticated with check (follower = auth.uid());
create policy answers on follows for update to authenticated using (auth.uid() in (follower, followed));

create table posts (id bigint primary key, author uuid not null references auth.users, body text not null);
alter table posts enable row level security;
create policy reads on posts for select to authenticated using (
  author = auth.uid()
  or exists (select 1 from follows where follower = auth.uid() and followed = author and is_approved)
);
