create policy live on articles as restrictive for select using (deleted_at is null or author_id = auth.uid());
