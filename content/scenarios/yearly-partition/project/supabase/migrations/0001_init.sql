create table readings (
  user_id uuid not null references auth.users,
  year integer not null,
  kwh integer not null
) partition by list (year);
alter table readings enable row level security;
create policy own on readings for select to authenticated using (user_id = auth.uid());

create table readings_rest partition of readings default;
revoke all on readings_rest from anon, authenticated;
