alter policy moderators on reports using (auth.jwt() ->> 'role' = 'moderator');
