alter policy deletes on playlists using (user_id = auth.uid());
