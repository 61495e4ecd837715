alter policy allow_upsert on storage.objects using (bucket_id = 'contracts');
