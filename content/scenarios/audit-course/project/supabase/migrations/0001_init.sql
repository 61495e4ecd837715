create table enrolments (
  user_id uuid not null references auth.users,
  course_id bigint not null,
  nickname text,
  is_paid boolean not null default false,
  primary key (user_id, course_id)
);
alter table enrolments enable row level security;
create policy reads on enrolments for select using (user_id = auth.uid());
create policy renames on enrolments for update using (user_id = auth.uid());
revoke update (is_paid, course_id) on enrolments from anon, authenticated;

create table lessons (id bigint primary key, course_id bigint not null, body text not null);
alter table lessons enable row level security;
create policy paid on lessons for select
  using (course_id in (select course_id from enrolments where user_id = auth.uid() and is_paid));

create table answers (id bigint primary key, user_id uuid not null references auth.users, body text not null);
alter table answers enable row level security;
create policy own on answers using (user_id = auth.uid());
