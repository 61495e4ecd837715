alter table passages enable row level security;
create policy own on passages to authenticated using (user_id = auth.uid());

create function match_passages(query vector(3), how_many integer) returns table (body text)
language sql stable security definer set search_path = public, extensions as $$
  select body from passages order by embedding <-> query limit how_many
$$;
