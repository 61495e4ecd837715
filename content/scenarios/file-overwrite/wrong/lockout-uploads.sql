drop policy allow_upsert on storage.objects;
alter policy own on storage.objects with check (false);
