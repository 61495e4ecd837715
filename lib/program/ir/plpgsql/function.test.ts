import { beforeAll, describe, expect, test } from "vitest";
import { printedBodies } from "../../../../test/support/ir-samples";

const FUNCTIONS = [
  [
    "defaults and assignment casts",
    "(a text) returns bigint",
    "declare n int := a; s varchar(3) = a; l level default 'low'; c code; begin c := a; return n; end",
    "n := io<int4>(a); s := varchar(relabel<varchar>(a), 7, bool 'f'); l := level 'low'; c := relabel<code>(varchar(relabel<varchar>(a), 9, bool 'f')); return int8(n)",
  ],
  [
    "%TYPE and %ROWTYPE",
    "() returns text",
    "declare s t.short%type; r public.t%rowtype; s2 s%type; begin s2 := r.name; r.short := 'abcd'; return s; end",
    "s2 := varchar(relabel<varchar>(r.1), 7, bool 'f'); r.2 := varchar(varchar 'abcd', 7, bool 'f'); return relabel<text>(s)",
  ],
  [
    "ALIAS and numbered parameters",
    "(out o int, a int)",
    "declare b alias for $2; begin $1 := b + $2; end",
    "o := (a + a); return o",
  ],
  [
    "shadowing, labels and the function's name",
    "(a int) returns int",
    "<<top>> declare b int := a; begin declare a int := a + 1; b int; begin top.b := f.a + a + top.b + b; end; return f.a + b; end",
    "b := a; a' := (a + 1); b := (((a + a') + b) + b'); return (a + b)",
  ],
  [
    "falling off the end",
    "(a int) returns int",
    "begin if a = 1 then return 1; elsif a = 2 then null; else raise exception 'no %', a; end if; end",
    "if (a = 1) { return 1 } else { if (a = 2) {  } else { raise } }; raise",
  ],
  [
    "CASE with no ELSE",
    "(a int) returns int",
    "begin case a + 1 when 1, 2 then return 1; when 3 then return 2; end case; end",
    "case := (a + 1); if any(case = [1, 2]) { return 1 } else { if (case = 3) { return 2 } else { raise } }; raise",
  ],
  [
    "notices and assertions",
    "(a int) returns void",
    "begin raise notice 'a %', a; assert a > 0, 'x'; raise log '%', noisy(); end",
    "if <a notice or an assertion> { value := noisy() }; return",
  ],
  [
    "INTO wherever it stands",
    "() returns void",
    "declare a bigint; l level; begin select into strict a, l id, level from t; select id, name into a from t; select id from t into a, l; end",
    "select int8(A.0), A.5 from t A into strict a, l; select int8(B.0), B.1 from t B into a, value; select int8(C.0), null from t C into a, l; return",
  ],
  [
    "INTO a row variable",
    "() returns u",
    "declare r u; begin select id into r from t; return r; end",
    "select A.0, null from t A into r.*; return r",
  ],
  [
    "an expression with a FROM",
    "() returns int",
    "begin if count(*) > 0 from u then return id from u; end if; return null; end",
    "if scalar(select (count() > 0) from u A group()) { return scalar(select B.0 from u B) }; return null",
  ],
  [
    "a record typed by its query",
    "() returns text",
    "declare r record; s record; begin select id, name as n into r from t; select * into s from u where id = r.id; if s is null then return r.n; end if; return s.note; end",
    "select A.0, A.1 from t A into r.*; select B.0, B.1 from u B where (B.0 = r.0) into s.*; if (s.0 is null and s.1 is null) { return r.1 }; return s.1",
  ],
  [
    "a record that changes shape",
    "() returns text",
    "declare r record; begin select id into r from t; select note, id into r from u where id = r.id; return r.id; end",
    "select A.0 from t A into r.*; select B.1, B.0 from u B where (B.0 = r.0) into r'.*; return io<text>(r'.1)",
  ],
  [
    "a record whose shape depends on the path",
    "(a boolean) returns int",
    "declare r record; begin if a then select id into r from t; else select note, id into r from u; end if; return r.id; end",
    "if a { select A.0 from t A into r.* } else { select B.1, B.0 from u B into r'.* }; return <the record r, whose fields are not known | of r, r', r''>",
  ],
  [
    "a record whose shape changes in a later pass",
    "() returns void",
    "declare r record; begin select id into r from t; loop delete from t where id = r.id; select note, id into r from u; end loop; end",
    "select A.0 from t A into r.*; loop { <the record r, whose fields are not known | delete t, read t | of r, r', r''>; select B.1, B.0 from u B into r'.* }; return",
  ],
  [
    "a record that has the name of an alias",
    "() returns setof int",
    "declare r record; begin for r in select r.id from u r loop return next r.id; end loop; end",
    "loop select A.0 from u A into r.* { emit select r.0 }; return",
  ],
  [
    "PERFORM, FOUND and ROW_COUNT",
    "() returns int",
    "declare n int; begin perform 1 from u; if not found then return 0; end if; delete from u; get diagnostics n = row_count; return n; end",
    "select 1 from u A; if not found { return 0 }; delete u B; n := row_count; return n",
  ],
  [
    "RETURNING INTO",
    "() returns bigint",
    "declare n bigint; begin insert into u values (1) returning id into n; return n; end",
    "insert u A set 0 = 1 returning int8(A.0) reads into n; return n",
  ],
  [
    "RETURN NEXT with TABLE parameters",
    "() returns table (a int, b text)",
    "begin a := 1; return next; return query select * from u; end",
    "a := 1; emit select a, b; emit select A.0, A.1 from u A; return",
  ],
  [
    "RETURN NEXT of a row",
    "() returns setof u",
    "declare r record; begin select * into r from u; return next r; end",
    "select A.0, A.1 from u A into r.*; emit select r.0, r.1; return",
  ],
  [
    "an exception block",
    "() returns text",
    "begin insert into u values (1); return 'ok'; exception when unique_violation or check_violation then return sqlerrm; when others then raise; end",
    "try { insert u A set 0 = 1; return 'ok' } catch all { return <an error's details> } { raise }; raise",
  ],
  [
    "an integer loop",
    "(n int) returns void",
    "begin for i in reverse n..1 by 2 loop continue when i = 3; end loop; for i in 1..9 loop end loop; end",
    "loop select A.0 from generate_series(n, 1, int4um(2)) A into i { if (i = 3) { leave } }; loop select B.0 from generate_series(1, 9, 1) B into i' {  }; return",
  ],
  [
    "WHILE, and variables that start afresh",
    "(n int) returns void",
    "begin while n > 0 loop declare k int; begin n := k; end; end loop; end",
    "loop { if not (n > 0) is true { leave }; k := null; n := k }; return",
  ],
  [
    "FOREACH",
    "(a int[]) returns boolean",
    "declare x bigint; begin foreach x in array a loop exit; end loop; return found; end",
    "loop select int8(A.0) from unnest(a) A into x { leave }; return found",
  ],
  [
    "a loop over a write",
    "() returns void",
    "declare r record; begin for r in delete from u returning id loop perform plus(r.id); end loop; end",
    "delete u A returning bool 't', A.0 reads into wrote, returned; loop (select returned where wrote) union (select B.0 from (<the rows that a write returns | of returned>) B where wrote) into r.* { select plus(r.0, 3) }; return",
  ],
  [
    "an exit from an outer loop",
    "() returns int",
    "declare n int; begin <<o>> loop loop delete from u; n := 1; exit o; end loop; end loop; return n; end",
    "<a jump out of several blocks or loops | delete u> sets n; return n",
  ],
  [
    "an exit from a block that also leaves its loop",
    "(a boolean) returns void",
    "begin loop <<b>> begin exit b when a; exit; end; delete from u; end loop; end",
    "<a jump out of several blocks or loops | delete u | of a>; return",
  ],
  [
    "an element of an array",
    "(a int[], i int) returns int[]",
    "begin a[i] := 1; return a; end",
    "a := <an assignment to part of a value | of a, 1, i>; return a",
  ],
  [
    "a cursor",
    "() returns text",
    "declare c cursor for select note from u; s text; begin open c; fetch c into s; close c; return s; end",
    "<a cursor | read u | of found, c, s> sets c; <a cursor | read u | of found, c, s> sets s; return s",
  ],
  [
    "a cursor from elsewhere",
    "(c refcursor) returns text",
    "declare s text; begin fetch next from c into s; return s; end",
    "<a cursor | anything, session | of c, found, s> sets s; return s",
  ],
  [
    "a cursor over a write",
    "() returns void",
    "declare c cursor for delete from u returning id; begin open c; end",
    "<a cursor over a write | delete u, delete u, read private.u, read t, read u> returns",
  ],
  [
    "a temporary table",
    "() returns setof text",
    "begin create temp table tmp as select name from t; return query select * from tmp; end",
    "<the command CREATE | read t | of found>; <a statement that does not compile | read t | of found> returns; return",
  ],
  [
    "CALL",
    "(n int) returns void",
    "begin call note('a'); call bump(n); end",
    "select note('a'); <the command CALL | call bump | of n> sets n; return",
  ],
  [
    "a clash that the variable wins",
    "(id int, x int) returns void",
    "#variable_conflict use_variable\nbegin delete from u where id = 1 or u.id = id; delete from u where x in (id); end",
    "delete u A where ((id = 1) or (A.0 = id)) reads; <a name that is both a variable and a column | delete u, read u | of x, id>; return",
  ],
  [
    "a clash that the column wins",
    "(id int) returns void",
    "#variable_conflict use_column\nbegin delete from u where id = f.id; end",
    "delete u A where (A.0 = id) reads; return",
  ],
  [
    "keywords as names",
    "(query text) returns text",
    "declare open int; begin open := 1; return query; end",
    "open := 1; return query",
  ],
  [
    "a variable that a keyword hides",
    "() returns text",
    "declare current_role text := 'a'; begin if current_role = 'a' then return current_role; end if; end",
    "current_role := 'a'; if (current_role = name 'a') { return current_role }; raise",
  ],
  [
    "a body that can't be read",
    "(a int) returns int",
    "begin if a then end",
    "<PL/pgSQL that could not be read | read t | of a> sets a returns",
  ],
];

describe("PL/pgSQL with", () => {
  let printed: string[];
  beforeAll(async () => {
    printed = await printedBodies(
      FUNCTIONS.map(([, header, body]) => `${header} language plpgsql as $body$${body}$body$`),
    );
  });
  for (const [index, [name, , , expected]] of FUNCTIONS.entries()) {
    test(name, () => expect(printed[index]).toBe(expected));
  }
});

const COMMANDS = [
  [
    "a constant with USING",
    "execute 'delete from u where id = $1' using n + 1",
    "argument := (n + 1); delete u A where (A.0 = argument) reads",
  ],
  ["a constant with INTO", "execute 'select note ' || 'from u' into a", "select A.1 from u A into a"],
  [
    "FOUND, which it leaves alone",
    "execute 'delete from u'; if found then return; end if",
    "found' := found; delete u A; found := found'; if found { return }",
  ],
  [
    "quoted values",
    "execute format('update u set note = %L where id = %s', a, n)",
    "<dynamic SQL | read u, update u(id,note) | of format('update u set note = %L where id = %s', a, n)>",
  ],
  [
    "a quoted column",
    "execute 'update u set ' || quote_ident(a) || ' = ' || quote_literal(a)",
    "<dynamic SQL | read u, update u(id,note) | of ((('update u set ' || quote_ident(a)) || ' = ') || quote_literal(a))>",
  ],
  [
    "a quoted sort key",
    "execute format('select id from t join u using (id) order by %1$I, %1$I', a)",
    "<dynamic SQL | read t, read u | of format('select id from t join u using (id) order by %1$I, %1$I', a)>",
  ],
  ["a constant table name", "execute format('delete from %I', 'u')", "delete u A"],
  [
    "a quoted table",
    "execute format('delete from public.%I', a)",
    "<dynamic SQL | delete log, delete t, delete u, read log, read t, read u | of format('delete from public.%I', a)>",
  ],
  [
    "a quoted table after a join",
    "execute format('select 1 from t join u on true, public.%I', a)",
    "<dynamic SQL | read log, read t, read u | of format('select 1 from t join u on true, public.%I', a)>",
  ],
  [
    "a quoted table in a subquery",
    "execute format('select (select 1 from (t cross join public.%I))', a)",
    "<dynamic SQL | read log, read t, read u | of format('select (select 1 from (t cross join public.%I))', a)>",
  ],
  [
    "a quoted function",
    "execute format('select %I()', a)",
    "<dynamic SQL | anything, session | of format('select %I()', a)>",
  ],
  [
    "part of a name",
    "execute format('select 1 from t where x%I', a)",
    "<dynamic SQL | anything, session | of format('select 1 from t where x%I', a)>",
  ],
  [
    "a hole in a string",
    "execute format('select ''%L''', a)",
    "<dynamic SQL | anything, session | of format('select '%L'', a)>",
  ],
  [
    "a hole in a comment",
    "execute format('select 1 -- %L', a)",
    "<dynamic SQL | anything, session | of format('select 1 -- %L', a)>",
  ],
  [
    "an unquoted hole",
    "execute format('select %s', a)",
    "<dynamic SQL | anything, session | of format('select %s', a)>",
  ],
  [
    "a boolean",
    "execute 'delete from u where ' || (n > 0)::text",
    "argument := <a choice of dynamic SQL>; if argument is true { delete u A where bool 't' } else { delete u B where bool 'f' }; select",
  ],
  ["a variable", "execute a", "<dynamic SQL | anything, session | of a>"],
  ["a role", "execute format('set role %L', a)", "<dynamic SQL | session | of format('set role %L', a)>"],
];

describe("EXECUTE of", () => {
  let printed: string[];
  beforeAll(async () => {
    printed = await printedBodies(
      COMMANDS.map(
        ([, command]) => `(a text, n int) returns void language plpgsql as $body$begin ${command}; end$body$`,
      ),
    );
  });
  for (const [index, [name, , expected]] of COMMANDS.entries()) {
    test(name, () => expect(printed[index]).toBe(`${expected}; return`));
  }
});
