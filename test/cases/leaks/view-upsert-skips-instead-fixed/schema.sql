create table public.notes (id int primary key, user_id uuid not null, body text);
alter table public.notes enable row level security;

create view public.v as select * from notes; revoke all on v from anon, authenticated; grant select (id), update on v to authenticated;
create function public.t() returns trigger language plpgsql security definer set search_path = public as $$ begin if old.user_id is distinct from auth.uid() then raise exception 'no'; end if; update notes set body=new.body where id=old.id; return new; end $$; create trigger t instead of update on v for each row execute function t();
