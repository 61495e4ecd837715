create or replace function create_profile() returns trigger
language plpgsql security definer set search_path = public as $$
begin
  insert into profiles (id, name, role)
  values (new.id, new.raw_user_meta_data ->> 'name', 'member');
  return new;
end $$;
