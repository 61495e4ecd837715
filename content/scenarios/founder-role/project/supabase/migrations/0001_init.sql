create table staff (company bigint, user_id uuid references auth.users, role text, primary key (company, user_id, role));
alter table staff enable row level security;

create function is_admin(of_company bigint) returns boolean language sql stable security definer set search_path = public
as $$ select exists (select 1 from staff where company = of_company and user_id = auth.uid() and role = 'admin') $$;

create policy reads on staff for select to authenticated using (user_id = auth.uid());
create policy hires on staff for insert to authenticated with check (is_admin(company));

create table payslips (id bigint primary key, company bigint not null, cents integer not null);
alter table payslips enable row level security;
create policy reads on payslips for select to authenticated
  using (is_admin(company) or exists (select 1 from staff where user_id = auth.uid() and role = 'operator'));
