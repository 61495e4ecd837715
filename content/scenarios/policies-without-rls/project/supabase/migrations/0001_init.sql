create table contacts (
  id bigint primary key,
  user_id uuid not null references auth.users,
  phone text not null
);
create policy own on contacts to authenticated using (user_id = auth.uid());
