create role billing;

create table invoices (id bigint primary key, tenant text not null, cents integer not null);
alter table invoices owner to billing;
alter table invoices enable row level security;
create policy tenant on invoices using (tenant = current_setting('app.tenant', true));

create table contacts (id bigint primary key, tenant text not null, name text not null);
alter table contacts owner to billing;
alter table contacts enable row level security;
create policy tenant on contacts using (tenant = current_setting('app.tenant', true));
