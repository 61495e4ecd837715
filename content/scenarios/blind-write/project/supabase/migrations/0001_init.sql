create table playlists (
  id bigint primary key,
  user_id uuid not null references auth.users,
  name text not null
);
alter table playlists enable row level security;
create policy reads on playlists for select to authenticated using (user_id = auth.uid());
create policy creates on playlists for insert to authenticated with check (user_id = auth.uid());
create policy edits on playlists for update to authenticated using (true) with check (user_id = auth.uid());
create policy deletes on playlists for delete to authenticated using (true);
