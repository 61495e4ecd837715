create table readings_2027 (like readings including all);
insert into readings_2027 select * from readings_rest where year = 2027;
delete from readings_rest where year = 2027;
alter table readings attach partition readings_2027 for values in (2027);
