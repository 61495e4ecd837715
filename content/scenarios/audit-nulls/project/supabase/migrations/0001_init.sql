create table drafts (id bigint primary key, user_id uuid references auth.users on delete set null, body text);
create table uploads (id bigint primary key, user_id uuid references auth.users on delete set null, path text);
create table reminders (id bigint primary key, user_id uuid references auth.users on delete set null, body text);
alter table drafts enable row level security;
alter table uploads enable row level security;
alter table reminders enable row level security;

create policy own on drafts for select using (user_id is not distinct from auth.uid());
create policy own on uploads for select using (not (user_id <> auth.uid()));
create policy own on reminders for select to authenticated using (coalesce(user_id, auth.uid()) = auth.uid());
