create table reports (id bigint primary key, body text not null);
alter table reports enable row level security;
create policy moderators on reports for select to authenticated
  using (auth.jwt() -> 'user_metadata' ->> 'role' = 'moderator');
