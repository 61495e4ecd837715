insert into storage.buckets (id, name, public) values ('passports', 'passports', true);

create policy reads on storage.objects for select to authenticated
  using (bucket_id = 'passports' and (storage.foldername(name))[1] = auth.uid()::text);
create policy uploads on storage.objects for insert to authenticated
  with check (bucket_id = 'passports' and (storage.foldername(name))[1] = auth.uid()::text);
create policy removes on storage.objects for delete
  using (bucket_id = 'passports' and (storage.foldername(name))[1] = auth.uid()::text);

create policy receives on realtime.messages for select to authenticated using (realtime.topic() = auth.uid()::text);
create policy sends on realtime.messages for insert to authenticated with check (auth.uid() is not null);
