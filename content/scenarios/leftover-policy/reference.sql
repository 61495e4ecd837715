drop policy "Read messages " on messages;
