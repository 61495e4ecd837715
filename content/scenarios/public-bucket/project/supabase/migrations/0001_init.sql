insert into storage.buckets (id, name, public) values ('scans', 'scans', true);

create policy own on storage.objects for select to authenticated
  using (bucket_id = 'scans' and (storage.foldername(name))[1] = auth.uid()::text);
