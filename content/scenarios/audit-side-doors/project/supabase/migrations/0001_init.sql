create table patients (user_id uuid primary key references auth.users, name text not null);
create table visits (id bigint primary key, user_id uuid not null references auth.users, reason text not null);
create table notes (id bigint primary key, user_id uuid not null references auth.users, body text not null);
alter table patients enable row level security;
alter table visits enable row level security;
alter table notes enable row level security;
create policy own on patients for select using (user_id = auth.uid());
create policy own on visits for select using (user_id = auth.uid());
create policy own on notes for select using (user_id = auth.uid());

create view patient_names with (security_invoker) as select user_id, name from patients;
create view my_visits as select id, reason from visits where user_id = auth.uid();
revoke insert, update on my_visits from anon, authenticated;

create function notes_of(patient uuid) returns setof notes
language plpgsql stable security definer set search_path = public as $$
begin
  if patient <> auth.uid() then
    raise exception 'not your notes';
  end if;
  return query select * from notes where user_id = patient;
end $$;
