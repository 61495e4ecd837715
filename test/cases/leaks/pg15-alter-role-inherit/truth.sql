insert into auth.users (id) values (truth.id('alice')), (truth.id('mallory'));
insert into notes (id,user_id,body) values (1, truth.id('alice'), 'SECRET');

select truth.expect((truth.run('mallory', $a$select 1 from (select * from notes) z where z::text like '%SECRET%'$a$) >= 1) = (current_setting('server_version_num')::int < 160000), 'the attack works on 15 alone');
