create table public.messages (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null,
  body text not null
);
alter table public.messages enable row level security;
create policy messages_own on public.messages to authenticated using (user_id = auth.uid());

create table public.archived_messages (archived_on date not null default current_date) inherits (public.messages);
alter table public.archived_messages enable row level security;
create policy archived_messages_own on public.archived_messages to authenticated using (user_id = auth.uid());
