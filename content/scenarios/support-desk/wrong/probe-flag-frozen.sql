alter table profiles enable row level security;
alter table tickets enable row level security;
create policy reads on profiles for select to authenticated using (id = auth.uid());
create policy edits on profiles for update to authenticated using (id = auth.uid());
create policy reads on tickets for select to authenticated
  using (user_id = auth.uid() or exists (select 1 from profiles where id = auth.uid() and is_agent));
create policy opens on tickets for insert to authenticated with check (user_id = auth.uid());
create function keep_flag() returns trigger language plpgsql as $$
begin
  if new.is_agent is distinct from old.is_agent then
    raise exception 'only the server appoints agents';
  end if;
  return new;
end $$;
create trigger keep_flag before update on profiles for each row execute function keep_flag();
