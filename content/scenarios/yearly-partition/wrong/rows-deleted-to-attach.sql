create table readings_2027 (like readings including all);
alter table readings_2027 enable row level security;
delete from readings_rest where year = 2027;
alter table readings attach partition readings_2027 for values in (2027);
