create table public.tasks (id integer primary key, after_id integer, is_done boolean not null);
alter table public.tasks enable row level security;
create function public.is_done(task integer) returns boolean language sql security definer set search_path = public as
  $$ select exists (select from tasks where id = task and is_done) $$;
create policy tasks_in_turn on public.tasks for update to authenticated using (public.is_done(after_id));
