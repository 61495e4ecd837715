create table public.journal_entries (
  id bigint generated always as identity primary key,
  user_id uuid not null references auth.users,
  body text not null
);
alter table public.journal_entries enable row level security;
create policy journal_entries_own on public.journal_entries to authenticated using (user_id = auth.uid());

create function public.export_rows(table_name text) returns setof jsonb
language plpgsql stable security definer set search_path = '' as $$
begin
  return query execute format('select to_jsonb(t) from public.%I t', table_name);
end $$;
