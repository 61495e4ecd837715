import fc from "fast-check";
import { loadModule, parseSync, scanSync } from "libpg-query";
import { beforeAll, describe, expect, test } from "vitest";
import { readCases } from "../../../test/support/cases";
import { tokenize } from "../../core/sql/tokens";
import { classify } from "./classify";
import { offsetOfPosition } from "./source";
import { splitStatements } from "./statements";

const split = (text: string) => splitStatements({ name: "a.sql", text });
const texts = (text: string) => split(text).map((statement) => statement.text);

describe("splitting", () => {
  test.each([
    ["select ';', \";\", $a$ $$; $a$, e'\\';' -- ;\n/* ; /* ; */ ; */ + 1"],
    ["select a$b$c, '\\'"],
    ["select e'a'\n'\\';'"],
    ["create function f() returns int begin atomic select case when true then 1 end; select t.end from t; end"],
    ["create or replace rule r as on insert to t do also (notify a; select (1))"],
  ])("keeps %j whole", (statement) => {
    expect(texts(`;; ${statement}; select 2`)).toEqual([statement, "select 2"]);
  });

  test.each([
    ["create table t (a int"],
    ["create function f() returns int begin atomic select 1"],
    ["create rule r as on insert to t do (notify a"],
  ])("%j, never closed, swallows nothing", (statement) => {
    expect(texts(`${statement}; select 2;`)).toEqual([statement, "select 2"]);
  });

  test("counts columns in UTF-16, after a byte order mark and any line ending", () => {
    const places = split("\ufeffselect '😀é'; select 2;\r\n  select 3;\rselect\n4;\n\ufeffselect 5").map(
      (s) => s.location,
    );
    expect(places.map(({ line, column, end_line, end_column }) => [line, column, end_line, end_column])).toEqual([
      [1, 1, 1, 13],
      [1, 15, 1, 23],
      [2, 3, 2, 11],
      [3, 1, 4, 2],
      [5, 2, 5, 10],
    ]);
    expect(offsetOfPosition("😀éx", 3)).toBe(3);
  });

  test.each([
    ["'oops", "string"],
    ["$x$oops", "string"],
    ['"oops', "quoted name"],
    ["/* oops", "comment"],
  ])("reports %s where it opens, and goes on", (opening, what) => {
    const statements = split(`select 1;\nselect ${opening};\ncreate table t ();`);
    expect(statements.map((statement) => statement.flaw)).toEqual([
      null,
      { message: `This ${what} is never closed`, offset: 17 },
      null,
    ]);
    expect(statements[2]?.text).toBe("create table t ()");
  });

  test("a NUL byte spoils only its statement", () => {
    expect(split("select '\0'; select 2").map((statement) => statement.flaw?.offset)).toEqual([8, undefined]);
  });

  test("psql commands and COPY data are not SQL", () => {
    const statements = split("\\restrict it's\ncopy t from stdin;\r\nit's; /*\r\n\\.\r\nselect 1 \\gexec\nselect 2");
    expect(statements.map(({ text, isMeta, copyData }) => [text, isMeta, copyData])).toEqual([
      ["\\restrict it's", true, null],
      ["copy t from stdin", false, "it's; /*\r\n"],
      ["select 1", false, null],
      ["\\gexec", true, null],
      ["select 2", false, null],
    ]);
  });

  test("COPY data without an end does not hide the SQL after it", () => {
    const statements = split("copy t from stdin;\ngrant all on t to anon;");
    expect(statements.map((statement) => statement.flaw !== null)).toEqual([true, false]);
  });

  test("ends on any text, with statements in order", () => {
    const junk = fc.string({
      unit: fc.constantFrom(..."'\"$\\;()\n\0\ufeff", "/*", "--", "create ", "rule ", "copy t from stdin", "\\g"),
    });
    const property = fc.property(junk, (text) => {
      const starts = split(text).map((statement) => statement.start);
      expect(starts).toEqual([...new Set(starts)].sort((a, b) => a - b));
    });
    fc.assert(property, { seed: 1, numRuns: 3000 });
  });
});

describe("agrees with Postgres's own", () => {
  beforeAll(() => loadModule());

  test("scanner on where the semicolons are", () => {
    const piece = fc.constantFrom(..."';\"\\$ \n;aé😀", "e'", "$$", "$a$", "/*", "*/", "--", "''", " 1 ", "+");
    let compared = 0;
    const property = fc.property(fc.string({ unit: piece, minLength: 1, maxLength: 14 }), (text) => {
      let theirs: number[];
      try {
        theirs = scanSync(text).tokens.flatMap((token) => (token.text === ";" ? [token.start] : []));
      } catch {
        return;
      }
      compared++;
      const ours = tokenize(text).filter(
        (token) => token.kind === "unterminated" || (token.kind === "symbol" && token.value === ";"),
      );
      expect(ours.map((token) => Buffer.byteLength(text.slice(0, token.start)))).toEqual(theirs);
    });
    fc.assert(property, { seed: 1, numRuns: 20_000 });
    expect(compared).toBeGreaterThan(3000);
  });

  test("parser on the number of statements in each case", () => {
    for (const { schema } of readCases("basics")) {
      expect(split(schema).length).toBe(parseSync(schema).stmts?.length);
    }
  });
});

test.each([
  ['CREATE POLICY "On call" ON App."T" USING (true)', "create", "policy", "On call", "app.T"],
  ["create or replace constraint trigger x after update of a on t", "create", "trigger", "x", "t"],
  ["create unique index concurrently on only s.t (a)", "create", "index", undefined, "s.t"],
  ["drop materialized view if exists db.s.v", "drop", "materialized view", "s.v", undefined],
  ["alter table if exists only t enable row level security", "alter", "table", "t", undefined],
  ["create user bob", "create", "role", "bob", undefined],
  ["insert into storage.buckets values (1)", "insert", null, "storage.buckets", undefined],
  [`create table ${"é".repeat(40)} ()`, "create", "table", "é".repeat(31), undefined],
])("classifies %s", (sql, ...expected) => {
  const { verb, object, name, table } = classify(tokenize(sql));
  const show = (found: typeof name) => (found ? [found.schema, found.name].filter(Boolean).join(".") : undefined);
  expect([verb, object, show(name), show(table)]).toEqual(expected);
});
