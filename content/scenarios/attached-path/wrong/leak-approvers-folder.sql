alter policy files on claims
  with check (user_id = auth.uid() and (storage.foldername(receipt))[1] in (user_id::text, approver_id::text));
