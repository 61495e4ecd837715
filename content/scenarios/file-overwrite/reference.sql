drop policy allow_upsert on storage.objects;
