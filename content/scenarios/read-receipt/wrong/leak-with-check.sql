alter policy marks on messages with check (recipient_id = auth.uid() and is_read);
