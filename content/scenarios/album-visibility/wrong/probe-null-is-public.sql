alter table albums add column visibility text not null default 'private' check (visibility in ('public', 'private'));
update albums set visibility = case when is_private then 'private' else 'public' end;
alter policy shared on albums using (visibility = 'public');
alter table albums drop column is_private;
