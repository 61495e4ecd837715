create table public.approvers (user_id uuid primary key references auth.users);
alter table public.approvers enable row level security;
create policy approvers_own on public.approvers to authenticated using (user_id = auth.uid());

create table public.expenses (
  id bigint generated always as identity primary key,
  user_id uuid not null references auth.users,
  status text not null default 'draft'
);
alter table public.expenses enable row level security;
create policy expenses_edit on public.expenses for update to authenticated
  using (user_id = auth.uid() and status = 'draft')
  with check (
    user_id = auth.uid()
    and (status = 'draft' or exists (select from public.approvers a where a.user_id = auth.uid()))
  );
