delete from storage.objects where bucket_id = 'scans';
update storage.buckets set public = false where id = 'scans';
