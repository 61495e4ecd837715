create table room_members (
  room text not null,
  user_id uuid not null references auth.users,
  is_muted boolean not null default false,
  primary key (room, user_id)
);
alter table room_members enable row level security;
create policy own on room_members for select to authenticated using (user_id = auth.uid());
