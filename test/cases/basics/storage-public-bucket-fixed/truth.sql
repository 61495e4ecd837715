insert into auth.users (id) values (truth.id('alice')), (truth.id('bob')), (truth.id('mallory'));
insert into storage.objects (bucket_id, name) values ('payslips', truth.id('alice') || '/june.pdf');

select truth.expect(truth.run('alice', $$select * from storage.objects$$) = 1,
  'alice reads her file');
select truth.expect(truth.run('mallory', $$select * from storage.objects$$) = 0,
  'the policy hides it from others');

-- Storage serves a download itself, by the bucket's flag. Postgres can show only that flag.
select truth.expect(not exists (select from storage.objects o join storage.buckets b on b.id = o.bucket_id where b.public),
  'the file is not in a public bucket');
