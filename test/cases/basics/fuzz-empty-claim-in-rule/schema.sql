create table public.notices (id integer primary key, team integer, is_archived boolean not null);
alter table public.notices enable row level security;
create policy notices_delete on public.notices for delete to authenticated using (
  case when team = nullif(auth.jwt() -> 'app_metadata' ->> 'team', '')::integer then true else is_archived end
);
