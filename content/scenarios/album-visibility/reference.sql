alter table albums add column visibility text not null default 'private' check (visibility in ('public', 'private'));
update albums set visibility = 'public' where not is_private;
alter policy shared on albums using (visibility = 'public');
alter table albums drop column is_private;
