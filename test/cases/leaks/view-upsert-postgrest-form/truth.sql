insert into auth.users (id) values (truth.id('alice')), (truth.id('mallory'));
insert into notes (id,user_id,body) values (1, truth.id('alice'), 'SECRET');

select truth.run('mallory', $a$insert into my_notes (id,user_id) select id,user_id from json_populate_recordset(null::my_notes, json_build_array(json_build_object('id',1,'user_id',truth.id('mallory')))) on conflict (id) do update set id=excluded.id, user_id=excluded.user_id$a$);
select truth.expect(exists (select from notes where id=1 and user_id=truth.id('mallory') and body='SECRET') = (current_setting('server_version_num')::int % 10000 < case current_setting('server_version_num')::int / 10000 when 15 then 20 when 16 then 16 when 17 then 12 when 18 then 6 else 0 end), 'the victim''s row is taken, before the fix');
