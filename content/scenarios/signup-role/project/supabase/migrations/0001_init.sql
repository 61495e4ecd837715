create table profiles (
  id uuid primary key references auth.users,
  name text,
  role text not null default 'member' check (role in ('member', 'accountant', 'admin'))
);
alter table profiles enable row level security;
create policy own on profiles for select to authenticated using (id = auth.uid());

create table salaries (id bigint primary key, cents integer not null);
alter table salaries enable row level security;
create policy finance on salaries for select to authenticated
  using (exists (select 1 from profiles where id = auth.uid() and role in ('admin', 'accountant')));

create function create_profile() returns trigger
language plpgsql security definer set search_path = public as $$
begin
  insert into profiles (id, name, role)
  values (new.id, new.raw_user_meta_data ->> 'name', coalesce(new.raw_user_meta_data ->> 'role', 'member'));
  return new;
end $$;
create trigger create_profile after insert on auth.users for each row execute function create_profile();
