insert into storage.buckets (id, name) values ('contracts', 'contracts');

create policy own on storage.objects to authenticated
  using (bucket_id = 'contracts' and (storage.foldername(name))[1] = auth.uid()::text);
create policy allow_upsert on storage.objects for update to authenticated using (true);
