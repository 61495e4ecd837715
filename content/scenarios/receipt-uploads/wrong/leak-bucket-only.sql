create policy receipts on storage.objects to authenticated using (bucket_id = 'receipts');
