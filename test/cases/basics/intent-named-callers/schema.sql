create role clinic_app;
create role clinic_reports;

create table public.appointments (
  id bigint generated always as identity primary key,
  clinic_id integer not null,
  patient text not null
);
alter table public.appointments owner to clinic_app;
grant select on public.appointments to clinic_reports;

alter table public.appointments enable row level security;
create policy own_clinic on public.appointments to clinic_app
  using (clinic_id = nullif(current_setting('app.clinic_id', true), '')::integer);
create policy reporting on public.appointments for select to clinic_reports using (true);
