drop policy if exists "Read messages" on messages;
