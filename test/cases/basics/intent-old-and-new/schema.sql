create type public.expense_status as enum ('draft', 'submitted', 'approved');
create table public.expenses (
  id bigint generated always as identity primary key,
  user_id uuid not null references auth.users,
  cents integer not null check (cents > 0),
  status public.expense_status not null default 'draft'
);
alter table public.expenses enable row level security;
create policy expenses_read on public.expenses for select to authenticated using (user_id = auth.uid());
create policy expenses_add on public.expenses for insert to authenticated
  with check (user_id = auth.uid() and status = 'draft');
create policy expenses_edit on public.expenses for update to authenticated
  using (user_id = auth.uid() and status = 'draft')
  with check (user_id = auth.uid());
