create table profiles (
  id uuid primary key references auth.users,
  name text not null,
  trust_level integer not null default 0
);
alter table profiles enable row level security;
create policy reads on profiles for select to authenticated using (id = auth.uid());
create policy edits on profiles for update to authenticated using (id = auth.uid());

create function keep_level() returns trigger language plpgsql security definer set search_path = public as $$
begin
  if current_user in ('anon', 'authenticated') and new.trust_level <> old.trust_level then
    raise exception 'only the server sets the trust level';
  end if;
  return new;
end $$;
create trigger keep_level before update on profiles for each row execute function keep_level();
