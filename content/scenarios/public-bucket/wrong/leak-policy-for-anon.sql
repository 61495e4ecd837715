create policy no_visitors on storage.objects as restrictive for select to anon using (false);
