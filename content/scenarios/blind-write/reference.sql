alter policy edits on playlists using (user_id = auth.uid());
alter policy deletes on playlists using (user_id = auth.uid());
