-- Stores a node tree with each kind of node that parse analysis can produce.
create domain positive as int check (value > 0);
create type pair as (a int, b int);
create table parent (id int primary key, label text, tags text[], pair pair, amount positive, doc jsonb);
create table child (extra int) inherits (parent);
create table counted (id int generated always as identity, label text default 'none');
create function named(a int, b int default 0) returns int return a + b;

create view expressions as
select id is distinct from 1 as a, nullif(id, 1) as b, id = any (array[1, 2]) as c, (id, 1) < (2, id) as d,
  not (id > 1 and label is null) is true as e, label collate "C" as f, label::varchar as g, label::int as h,
  tags::int[] as i, case id when 1 then 2 else 3 end as j, coalesce(id, 1) as k, greatest(id, 1) as l, tags[1] as m,
  row(id, 1)::pair as n, (pair).a as o, current_user as p, id::positive as q, named(a => id) as r,
  id in (select 1) as s, xmlelement(name a, label) as t, json_object('a': id) as u, label is json as v,
  json_value(doc, '$.a' default 1 on error) as w, (select c::parent from child c) as x
from parent;

create view queries as
with recursive walk (n) as (select 1 union all select n + 1 from walk where n < 3)
  search depth first by n set position cycle n set looped using path
select grouping(p.id) as a, count(*) filter (where n > 1) as b, rank() over (order by p.id) as c
from parent p tablesample system (10) join walk on n = p.id, generate_series(1, 2) g, (values (1), (2)) v (x),
  xmltable('/a' passing '<a/>' columns y int) t, json_table(doc, '$' columns (z int)) j
group by rollup (p.id) order by 1 limit 1;

create view locked as select id from parent for update;

create function writes() returns void begin atomic
  insert into parent (id, label) values (1, default) on conflict (id) do update set label = excluded.label returning old.id;
  update parent set pair.a = 1, (id, label) = (select 1, 'a');
  merge into parent using child on false when not matched then insert (id) values (1) returning merge_action();
end;

create rule tell as on insert to counted do also notify counted;
