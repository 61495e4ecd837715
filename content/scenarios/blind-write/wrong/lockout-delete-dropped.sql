alter policy edits on playlists using (user_id = auth.uid());
drop policy deletes on playlists;
