revoke insert on follows from anon, authenticated;
grant insert (follower, followed) on follows to authenticated;
alter policy answers on follows using (followed = auth.uid());
revoke update on follows from anon, authenticated;
grant update (is_approved) on follows to authenticated;
