insert into storage.buckets (id, name, public) values ('payslips', 'payslips', true);

create policy payslips_own on storage.objects to authenticated
  using (bucket_id = 'payslips' and (storage.foldername(name))[1] = auth.uid()::text);
