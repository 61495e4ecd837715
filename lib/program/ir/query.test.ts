import { beforeAll, describe, expect, test } from "vitest";
import { printedBodies } from "../../../test/support/ir-samples";

const QUERIES = [
  ["dense column indexes", "select id, name from t", "select A.0, A.1 from t A"],
  [
    "a right join, flipped",
    "select t.id, note from t right join u on t.id = u.id",
    "select B.0, A.1 from (u A left t B on (B.0 = A.0))",
  ],
  [
    "the merged column of a full join",
    "select id from t full join u using (id)",
    "select coalesce(A.0, B.0) from (t A full u B on (A.0 = B.0))",
  ],
  [
    "the merged column of a full join, from a subquery",
    "select (select id) from t full join u using (id)",
    "select scalar(select coalesce(A.0, B.0)) from (t A full u B on (A.0 = B.0))",
  ],
  [
    "grouped columns",
    "select name, count(*) filter (where id > 0) from t group by name having max(id) > 1",
    "select A.1, count() filter (A.0 > 0) from t A group(A.1) having (max(A.0) > 1)",
  ],
  [
    "a grouped column in a subquery",
    "select (select note from u where note = name) from t group by name",
    "select scalar(select B.1 from u B where (B.1 = A.1)) from t A group(A.1)",
  ],
  ["HAVING alone", "select 1 from t having true", "select 1 from t A group() having bool 't'"],
  [
    "an unqualified name, bound to the innermost table",
    "select 1 from t where exists (select from u where id = id and note = name)",
    "select 1 from t A where exists(select from u B where ((B.0 = B.0) and (B.1 = A.1)))",
  ],
  [
    "each use of a CTE as its own scan",
    "with c as (select id from u) select a.id from c a, c b where b.id in (select id from c)",
    "select B.0 from (select A.0 from u A) B, (select C.0 from u C) D where any(select F.0 from (select E.0 from u E) F) G: (D.0 = G.0)",
  ],
  [
    "a CTE that uses an outer row",
    "select (with c as (select name) select (select * from c)) from t",
    "select scalar(select scalar(select B.0 from (select A.1) B)) from t A",
  ],
  [
    "a recursive CTE",
    "select (with recursive r as (select t.id union select u.id from u, r) select 1 from r) from t",
    "select scalar(select 1 from ((select A.0) union (select B.0 from u B, ((select A.0) union (select <a recursive CTE | of array-of(select row(G.0) from ((select A.0) union (select E.0 from u E, (<a recursive CTE>) F)) G)> from (select A.0) C, (<a recursive CTE>) D)) H)) I) from t A",
  ],
  [
    "a CTE that only an opaque query uses",
    "select (with c as (select note from u where id = t.id) select (select 1 from c group by rollup (note))) from t",
    "select scalar(select scalar(<grouping sets | read u | of A.0>)) from t A",
  ],
  [
    "NOT IN and ALL",
    "select (id, name) not in (select * from u), id > all (select id from u), id = any ('{1,2}') from t",
    "select not any(select B.0, B.1 from u B) C: ((A.0 = C.0) and (A.1 = C.1)), all(select D.0 from u D) E: (A.0 > E.0), any(A.0 = [1, 2]) from t A",
  ],
  [
    "nested simple CASEs",
    "select case id when 1 then case name when 'a' then 2 end else 3 end from t",
    "select case (A.0 = 1) ? case (A.1 = 'a') ? 2 : null : 3 from t A",
  ],
  [
    "named and default arguments",
    "select plus(b => 1, a => 2), plus(5), jsonb_set(data, '{a}', '1') from t",
    "select plus(2, 1), plus(5, 3), jsonb_set(A.4, ['a'], jsonb '1', bool 't') from t A",
  ],
  [
    "variadic arguments",
    "select concat(name, 1), concat(variadic array[name, 'x']), jsonb_extract_path(data, 'a', 'b'), concat(variadic tags) from t",
    "select concat(A.1, 1), concat(A.1, 'x'), jsonb_extract_path(A.4, ['a', 'b']), <a VARIADIC argument | of A.3> from t A",
  ],
  [
    "row comparisons",
    "select (id, name) < (1, 'a'), (id, name) >= (1, 'a'), (id, name) = (1, 'a') from t",
    "select ((A.0 < 1) or ((A.0 = 1) and (A.1 < 'a'))), ((A.0 >= 1) and (not (A.0 = 1) or (A.1 >= 'a'))), ((A.0 = 1) and (A.1 = 'a')) from t A",
  ],
  [
    "null tests of rows",
    "select u is null, u is not null, (id, 1) is null from u",
    "select (A.0 is null and A.1 is null), (not A.0 is null and not A.1 is null), (A.0 is null and 1 is null) from u A",
  ],
  [
    "boolean tests",
    "select id = 1 is not true, id = 1 is false, id = 1 is unknown, id is distinct from 1, nullif(id, 1) from t",
    "select not (A.0 = 1) is true, (A.0 = 1) is false, (A.0 = 1) is null, distinct(A.0, 1), nullif(A.0, 1) from t A",
  ],
  [
    "casts, domains and collations",
    'select name::code, id::text, short::text, tags::int[], name collate "C" from t',
    "select relabel<code>(varchar(A.1, 9, bool 't')), io<text>(A.0), relabel<text>(A.2), elements<_int4>(A.3), A.1 from t A",
  ],
  [
    "subscripts",
    "select tags[1], data['a']['b'], tags[1:2], (name::name)[0] from t",
    "select A.3[1], A.4['a']['b'], <an array slice | of A.3>, <an unusual subscript | of A.1> from t A",
  ],
  [
    "rows and fields of a table with a dropped column",
    "select row(1, 'a', null, null, null, null)::t, (t).name, (null::t).name from t",
    "select row(1, 'a', varchar(null, 7, bool 't'), null, null, null), A.1, null.1 from t A",
  ],
  [
    "keywords",
    "select current_user, session_user, current_date, current_timestamp(0), least(1, 2), greatest(1, 2)",
    "select current_user, session_user, current_date, <a rounded time>, least(1, 2), greatest(1, 2)",
  ],
  [
    "sort keys that are not outputs",
    "select id from t order by name desc limit 1",
    "select A.0 from t A order A.1 desc keep one",
  ],
  [
    "an unusual sort order",
    'select id from t order by name collate "C", name using ~<~ limit 2',
    "select A.0 from t A order <an unusual sort order | of A.1> order <an unusual sort order | of A.1> keep some",
  ],
  ["DISTINCT ON", "select distinct on (name) id from t", "select A.0 from t A keep some"],
  ["an offset", "select id from t limit 1 offset 1", "select A.0 from t A keep any"],
  ["LIMIT 0", "select id from t limit 0", "select A.0 from t A keep any"],
  ["LIMIT ALL and OFFSET 0", "select distinct id from t limit all offset 0", "select A.0 from t A"],
  ["WITH TIES", "select id from t order by id fetch first row with ties", "select A.0 from t A order A.0 keep some"],
  [
    "a subquery in a limit",
    "select id from t limit (select count(*) from u)",
    "select A.0 from t A order <a subquery or call that picks rows | read u> keep any",
  ],
  ["FOR UPDATE", "select id from t for update", "select A.0 from t A keep any"],
  ["TABLESAMPLE", "select count(*) from t tablesample system (1)", "<TABLESAMPLE | read t>"],
  ["ONLY", "select id from only t", "select A.0 from only t A"],
  [
    "a union of two types, with a limit",
    "select id from t union all select 2::int8 order by 1 limit 1",
    "select B.0 from ((select int8(A.0) from t A) union (select int8(2))) B order B.0 keep one",
  ],
  ["EXCEPT ALL", "select id from t except all select id from u", "<EXCEPT ALL | read t, read u>"],
  [
    "VALUES",
    "select * from (values (1, 'a'), (2, null)) v",
    "select B.0, B.1 from (select A.0, A.1 from (values (1, 'a'), (2, null)) A) B",
  ],
  [
    "a set-returning call among the outputs",
    "select id, upper(unnest(tags)) from t",
    "select A.0, upper(B.0) from t A, unnest(A.3) B",
  ],
  [
    "set-returning calls in step",
    "select unnest(tags), generate_series(1, 2) from t",
    "select B.0, C.0 from t A, (<several set-returning calls in one select list | of A.3>) B, (<several set-returning calls in one select list>) C",
  ],
  [
    "a set-returning call over an aggregate",
    "select unnest(array_agg(id)) from t",
    "<a set-returning call over groups | read t>",
  ],
  [
    "a set-returning call as a grouping key",
    "select unnest(tags) tag, count(*) from t group by tag",
    "select B.0, count() from t A, unnest(A.3) B group(B.0)",
  ],
  [
    "functions in FROM",
    "select g, e.value, r.name, j.b from generate_series(1, 2) g, jsonb_each('{}') e, unnest(null::t[]) r, jsonb_to_record('{}') j (a int, b text)",
    "select A.0, B.1, C.1, D.1 from generate_series(1, 2) A, jsonb_each(jsonb '{}').* B, unnest(null).* C, jsonb_to_record(jsonb '{}').* D",
  ],
  [
    "WITH ORDINALITY",
    "select tag, n from t, unnest(tags) with ordinality x (tag, n)",
    "select C.0, C.1 from t A, (select B.0, <WITH ORDINALITY> from unnest(A.3) B) C",
  ],
  [
    "an aggregate of the outer query",
    "select (select max(t.id) from u) from t",
    "select scalar(select <an aggregate of an outer query | of A.0> from u B) from t A group()",
  ],
  ["grouping sets", "select name from t group by cube (name)", "<grouping sets | read t>"],
  [
    "a window function",
    "select lag(name) over (order by noisy()) from t",
    "select <a window function | of A.1> from t A order <a subquery or call that picks rows | call noisy>",
  ],
  [
    "a system column and a system catalog",
    "select t.xmin, relname from t, pg_class",
    "select <a system column | of A.*>, B.1 from t A, (<a system catalog>) B",
  ],
  [
    "an unfamiliar node",
    "select json_object('a': (select note from u where id = plus(t.id))) from t",
    "select <a SQL/JSON constructor | call plus, read u | of A.0> from t A",
  ],
  [
    "a function that runs SQL",
    "select query_to_xml(name, true, true, '') from t",
    "select <a call of query_to_xml | anything | of A.1> from t A",
  ],
];

describe("a query with", () => {
  let printed: string[];
  beforeAll(async () => {
    printed = await printedBodies(QUERIES.map(([, sql]) => `() returns void language sql as $body$${sql}$body$`));
  });
  for (const [index, [name, , expected]] of QUERIES.entries()) {
    test(name, () => expect(printed[index]).toBe(`${expected}; return`));
  }
});
