create policy listen on realtime.messages for select to authenticated using (
  extension = 'broadcast'
  and exists (select 1 from room_members where user_id = auth.uid() and room = realtime.topic())
);
create policy speak on realtime.messages for insert to authenticated with check (
  extension = 'broadcast'
  and exists (select 1 from room_members where user_id = auth.uid() and room = realtime.topic())
);
