create table public.members (
  id uuid primary key references auth.users,
  handle text not null unique,
  listed boolean not null default true,
  phone text
);
alter table public.members enable row level security;
create policy members_own on public.members to authenticated using (id = auth.uid());

create view public.directory as select id, handle, phone from public.members where listed;
revoke all on public.directory from anon, authenticated;
grant select on public.directory to anon, authenticated;
