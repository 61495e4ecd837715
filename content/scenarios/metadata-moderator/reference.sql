alter policy moderators on reports using (auth.jwt() -> 'app_metadata' ->> 'role' = 'moderator');
