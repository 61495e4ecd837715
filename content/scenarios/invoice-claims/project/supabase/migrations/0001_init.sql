create table invoices (
  id bigint generated always as identity primary key,
  org text not null check (org <> ''),
  cents integer not null
);
