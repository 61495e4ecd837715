import { beforeAll, describe, expect, test } from "vitest";
import { printedBodies } from "../../../test/support/ir-samples";

const FUNCTIONS = [
  ["one expression", "(a int) returns bigint", "select a + $1", "return int8((a + a))"],
  [
    "a column before a parameter",
    "(id int) returns text",
    "select name from t where id = id and t.id = f.id",
    "select A.1 from t A where ((A.0 = A.0) and (A.0 = id)) into result; return result",
  ],
  [
    "its own search path",
    "() returns int set search_path = private",
    "select id from u",
    "select A.1 from private.u A into result; return result",
  ],
  [
    "an empty search path",
    "() returns int set search_path = ''",
    "select id from u",
    "<a statement that does not compile | read private.u, read u> sets result; return result",
  ],
  [
    "a composite result from fields",
    "() returns u",
    "select id, name from t",
    "select row(A.0, A.1) from t A into result; return result",
  ],
  [
    "a composite result as a whole",
    "() returns setof u",
    "select u from u",
    "emit select B.0.0, B.0.1 from (select A.* from u A) B; return",
  ],
  [
    "a field of a numbered parameter",
    "(int, u) returns text",
    "select $2.note where $1=1",
    "select $2.1 where ($1 = 1) into result; return result",
  ],
  [
    "OUT parameters",
    "(out a bigint, b int, out c text)",
    "select $1, 'x'",
    "select row(int8(b), 'x') into result; return result",
  ],
  ["a table result", "() returns table (a int, b text)", "select * from u", "emit select A.0, A.1 from u A; return"],
  [
    "statements before the last",
    "() returns setof int",
    "select noisy(); delete from u returning id;",
    "select noisy(); emit delete u A returning A.0 reads; return",
  ],
  [
    "a write's first row",
    "() returns u",
    "insert into u values (1) returning *",
    "insert u A set 0 = 1 returning row(A.0, A.1) reads into result; return result",
  ],
  ["a literal for an enum", "() returns level", "select 'low'::level", "return level 'low'"],
  [
    "a literal that reads the clock",
    "() returns boolean",
    "select now() < 'tomorrow'",
    "return (now() < <a literal that reads the clock>)",
  ],
  [
    "a polymorphic parameter",
    "(a anyelement) returns anyelement",
    "select a from u",
    "<a statement that does not compile | read u | of a> sets result; return result",
  ],
  ["a SET clause for the role", "() returns int set role = anon", "select 1", "<SET role | session>; return 1"],
  ["a SET clause that is harmless", "() returns int set work_mem = '1MB'", "select 1", "return 1"],
];

describe("a SQL function with", () => {
  let printed: string[];
  beforeAll(async () => {
    printed = await printedBodies(FUNCTIONS.map(([, header, sql]) => `${header} language sql as $body$${sql}$body$`));
  });
  for (const [index, [name, , , expected]] of FUNCTIONS.entries()) {
    test(name, () => expect(printed[index]).toBe(expected));
  }
});

const STATEMENTS = [
  [
    "a write that does not read",
    "update t set name = 'x' where true returning 1",
    "update t A set 1 = 'x' where bool 't' returning 1",
  ],
  ["a write that reads", "delete from t where id = 1", "delete t A where (A.0 = 1) reads"],
  [
    "a subquery with its own scan",
    "delete from t where exists (select from t where id = 1)",
    "delete t A where exists(select from t B where (B.0 = 1))",
  ],
  [
    "UPDATE FROM and DEFAULT",
    "update t set name = note, short = default from u where u.id = t.id",
    "update t A from u B set 1 = B.1, 2 = default where (B.0 = A.0) reads",
  ],
  [
    "several columns from one subquery",
    "update t set (name, id) = (select note, id from u)",
    "update t A set 1 = scalar(select C.0 from (select B.1, B.0 from u B) C), 0 = scalar(select E.1 from (select D.1, D.0 from u D) E)",
  ],
  [
    "parts of a column",
    "update t set tags[1] = 'a', tags[2] = name",
    "update t A set 3 = <an assignment to part of a value | of <an assignment to part of a value | of A.3>, <an assignment to part of a value | of A.3, A.1>> reads",
  ],
  [
    "several rows",
    "insert into u values (1, 'a'), (2, 'b')",
    "insert u A from (values (1, 'a'), (2, 'b')) B set 0 = B.0, 1 = B.1",
  ],
  [
    "DEFAULT among several rows",
    "insert into u values (1, default), (2, 'b')",
    "<DEFAULT among several rows of VALUES | insert u>",
  ],
  ["DEFAULT VALUES", "insert into u default values", "insert u A set "],
  [
    "INSERT SELECT with a length limit",
    "insert into t (id, short) select id, note from u",
    "insert t A from (select B.0, B.1 from u B) C set 0 = C.0, 2 = varchar(relabel<varchar>(C.1), 7, bool 'f')",
  ],
  [
    "a set-returning call in VALUES",
    "insert into u (id) values (generate_series(1, 2))",
    "insert u A from generate_series(1, 2) B set 0 = B.0",
  ],
  [
    "OVERRIDING USER VALUE",
    "insert into log overriding user value values (1, 'a')",
    "insert log A set 0 = default, 1 = 'a'",
  ],
  [
    "a conflict on any key",
    "insert into t (id) values (1) on conflict do nothing",
    "insert t A set 0 = 1 conflict(any)",
  ],
  [
    "a conflict on a constraint",
    "insert into t (id) values (1) on conflict on constraint t_pkey do nothing",
    "insert t A set 0 = 1 conflict(t_pkey) reads",
  ],
  [
    "a conflict on an expression",
    "insert into t (id) values (1) on conflict (lower(name)) do update set name = excluded.name where t.id > 0",
    "insert t A set 0 = 1 conflict(t_lower) B set 1 = B.1 where (A.0 > 0) reads",
  ],
  [
    "a conflict on a partial index",
    "insert into t (id) values (1) on conflict (short) where level = 'high' do nothing",
    "insert t A set 0 = 1 conflict(t_short) reads",
  ],
  [
    "a CTE that writes",
    "with d as (delete from u returning id) update t set name = 'x' where id in (select id from d)",
    "delete u A returning bool 't', A.0 reads into wrote, returned; update t B set 1 = 'x' where any(select D.0 from ((select returned where wrote) union (select C.0 from (<the rows that a write returns | of returned>) C where wrote)) D) E: (B.0 = E.0) reads",
  ],
  [
    "MERGE",
    "merge into t using u on t.id = u.id when matched then update set name = note when not matched then insert (id) values (u.id)",
    "update t A from u B set 1 = B.1 where ((A.0 = B.0) and bool 't') returning bool 't' reads into wrote; insert t C from u B, (select where (not exists(select from t A where (A.0 = B.0)) and bool 't')) D set 0 = B.0 returning bool 't' into wrote'; select where (wrote or wrote')",
  ],
  ["RETURNING OLD", "update u set note = 'x' returning old.note", "<RETURNING OLD or NEW | read u, update u(note)>"],
  ["TRUNCATE", "truncate u", "<the command TRUNCATE | delete u, read u, truncate u>"],
  [
    "a missing table",
    "update u set note = (select x from missing) where id = plus(1)",
    "<a statement that does not compile | call plus, read u, update u(id,note)>",
  ],
  ["SET ROLE", "set local role service_role", "<the command SET | session>"],
  ["SET of a harmless setting", "set local statement_timeout = 5", "<the command SET>"],
  ["SET of the search path", "set search_path = private", "<the command SET | anything>"],
  [
    "DDL",
    "alter table t disable row level security",
    "<the command ALTER | alter t, delete t, insert t, read t, update t(id,name,short,tags,data,level)>",
  ],
  [
    "text that would end the scratch function",
    "select 1; end; drop table t",
    "select 1; <the command END | anything, session>; <the command DROP | alter t, delete t, insert t, read t, update t(id,name,short,tags,data,level)>",
  ],
];

describe("a statement with", () => {
  let printed: string[];
  beforeAll(async () => {
    printed = await printedBodies(STATEMENTS.map(([, sql]) => `() returns void language sql as $body$${sql}$body$`));
  });
  for (const [index, [name, , expected]] of STATEMENTS.entries()) {
    test(name, () => expect(printed[index]).toBe(`${expected}; return`));
  }
});
