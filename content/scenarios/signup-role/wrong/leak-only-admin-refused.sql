create or replace function create_profile() returns trigger
language plpgsql security definer set search_path = public as $$
begin
  insert into profiles (id, name, role)
  values (new.id, new.raw_user_meta_data ->> 'name', coalesce(nullif(new.raw_user_meta_data ->> 'role', 'admin'), 'member'));
  return new;
end $$;
