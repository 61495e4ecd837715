create or replace function request_export(for_user uuid) returns void
language plpgsql security definer set search_path = public as $$
begin
  if for_user is distinct from auth.uid() or auth.uid() is null then
    raise exception 'not your account';
  end if;
  insert into exports (user_id) values (for_user);
  perform pgmq.send('exports', jsonb_build_object('user_id', for_user));
end $$;
revoke execute on function take_export_job from public, anon, authenticated;
