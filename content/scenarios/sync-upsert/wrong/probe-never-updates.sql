create or replace function sync_chat(chat bigint, new_title text) returns void
language sql security definer set search_path = public as $$
  insert into chats values (chat, auth.uid(), new_title)
  on conflict (id) do nothing
$$;
