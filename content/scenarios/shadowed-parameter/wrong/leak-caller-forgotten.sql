create or replace function belongs_to(org_id bigint) returns boolean
language sql stable security definer set search_path = public as $$
  select exists (select 1 from members m where m.org_id = $1)
$$;
