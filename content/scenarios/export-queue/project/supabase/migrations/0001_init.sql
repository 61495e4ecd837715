create extension if not exists pgmq;
select pgmq.create('exports');

create table exports (
  id bigint generated always as identity primary key,
  user_id uuid not null references auth.users
);
alter table exports enable row level security;
create policy reads on exports for select to authenticated using (user_id = auth.uid());
create policy adds on exports for insert to authenticated with check (user_id = auth.uid());

create function request_export(for_user uuid) returns void
language plpgsql security definer set search_path = public as $$
begin
  insert into exports (user_id) values (for_user);
  perform pgmq.send('exports', jsonb_build_object('user_id', for_user));
end $$;

create function take_export_job() returns jsonb language sql security definer set search_path = '' as $$
  select message from pgmq.pop('exports')
$$;
