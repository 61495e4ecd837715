create policy own on storage.objects to authenticated using ((storage.foldername(name))[1] = auth.uid()::text);
