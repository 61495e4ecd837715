create table chats (id bigint primary key, user_id uuid not null references auth.users, title text not null);
alter table chats enable row level security;
create policy own on chats to authenticated using (user_id = auth.uid());

create function sync_chat(chat bigint, new_title text) returns void
language sql security definer set search_path = public as $$
  insert into chats values (chat, auth.uid(), new_title)
  on conflict (id) do update set title = excluded.title
$$;
