alter policy asks on follows with check (follower = auth.uid() and not is_approved);
alter policy answers on follows using (followed = auth.uid());
revoke update on follows from anon, authenticated;
grant update (is_approved) on follows to authenticated;
