insert into storage.buckets (id, name) values ('receipts', 'receipts');

create table claims (
  id bigint primary key,
  user_id uuid not null references auth.users,
  approver_id uuid references auth.users,
  receipt text not null
);
alter table claims enable row level security;
create policy reads on claims for select to authenticated using (auth.uid() in (user_id, approver_id));
create policy files on claims for insert to authenticated with check (user_id = auth.uid());

create policy attached on storage.objects for select to authenticated
  using (bucket_id = 'receipts' and exists (select 1 from claims c where c.receipt = objects.name));
