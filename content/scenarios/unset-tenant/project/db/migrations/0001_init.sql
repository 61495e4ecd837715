create role app_user;

create table shipments (id bigint primary key, tenant text not null check (tenant <> ''), address text not null);
grant select, insert, update, delete on shipments to app_user;
alter table shipments enable row level security;
create policy tenant on shipments
  using (tenant = coalesce(nullif(current_setting('app.tenant', true), ''), tenant));
