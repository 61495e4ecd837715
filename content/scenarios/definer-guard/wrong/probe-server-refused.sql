create or replace function keep_level() returns trigger language plpgsql as $$
begin
  if new.trust_level <> old.trust_level then raise exception 'the trust level is fixed'; end if;
  return new;
end $$;
