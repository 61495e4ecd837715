alter policy hires on staff with check (is_admin(company) and user_id <> auth.uid());
