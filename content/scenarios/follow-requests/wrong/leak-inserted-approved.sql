alter policy answers on follows using (followed = auth.uid());
revoke update on follows from anon, authenticated;
grant update (is_approved) on follows to authenticated;
