create table public.members (user_id uuid not null, org text not null); alter table members enable row level security;
create table public.notes (id int primary key, org text not null, body text); alter table notes enable row level security;
create policy m on notes for all to authenticated using (org = auth.jwt()->'app_metadata'->>'org');
create function public.switch_org(o text) returns void language sql security definer set search_path = public as $$ update auth.users set raw_app_meta_data = coalesce(raw_app_meta_data,'{}') || jsonb_build_object('org', o) where id = auth.uid() and exists (select from members m where m.user_id = auth.uid() and m.org = o) $$;
