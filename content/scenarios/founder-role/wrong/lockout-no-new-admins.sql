alter policy hires on staff with check (is_admin(company) and role not in ('operator', 'admin'));
