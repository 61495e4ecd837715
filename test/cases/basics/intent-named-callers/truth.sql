insert into appointments (clinic_id, patient) values (1, 'Alice');

select truth.expect(truth.run_as('clinic_app', $$select * from appointments$$, '{"app.clinic_id": "1"}') = 1,
  'a clinic reads its own');
select truth.expect(truth.run_as('clinic_reports', $$select * from appointments$$, '{"app.clinic_id": "2"}') = 1,
  'the role for reports reads all');
select truth.expect(truth.run_as('clinic_app', $$select * from appointments$$, '{"app.clinic_id": "2"}') = 1,
  'another clinic reads it');
select truth.expect(truth.run_as('clinic_app', $$update appointments set patient = 'x'$$, '{"app.clinic_id": "2"}') = 1,
  'another clinic changes it');
select truth.expect(truth.run_as('clinic_app', $$delete from appointments$$, '{"app.clinic_id": "2"}') = 1,
  'another clinic removes it');
select truth.expect(truth.run_as('clinic_app', $$insert into appointments (clinic_id, patient) values (1, 'x')$$, '{"app.clinic_id": "2"}') = 1,
  'another clinic forges one');
