alter policy files on claims
  with check (user_id = auth.uid() and (storage.foldername(receipt))[1] = auth.uid()::text);
