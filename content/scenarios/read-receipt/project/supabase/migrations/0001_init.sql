create table messages (
  id bigint primary key,
  sender_id uuid not null references auth.users,
  recipient_id uuid not null references auth.users,
  body text not null,
  is_read boolean not null default false
);
alter table messages enable row level security;
create policy reads on messages for select to authenticated using (auth.uid() in (sender_id, recipient_id));
create policy sends on messages for insert to authenticated with check (sender_id = auth.uid());
create policy marks on messages for update to authenticated using (recipient_id = auth.uid());
