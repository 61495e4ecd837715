import { beforeAll, expect, test } from "vitest";
import { lowered } from "../../../test/support/ir";
import { compileCondition } from "./condition";

let schema: Awaited<ReturnType<typeof lowered>>;
beforeAll(async () => {
  schema = await lowered('create table "T" (id int, owner uuid); create table u (id int)');
});

async function compile(sql: string, onPair = false) {
  const result = await compileCondition(schema.db, schema.catalog, schema.relation("T"), sql, onPair);
  return result.ok ? schema.printer().expr(result.expr) : `${result.error.position}: ${result.error.message}`;
}

test.each([
  ["owner = auth.uid() -- theirs", "(row.1 = auth.uid())"],
  [
    'exists (select from u where id = "T".id + 1.5)',
    "exists(select from u A where (numeric(A.0) = (numeric(row.0) + numeric '1.5')))",
  ],
  ["'🙂' = nope", '7: column "nope" does not exist'],
  ["id", "1: argument of WHERE must be type boolean, not type integer"],
  ["id =", "5: syntax error at end of input"],
  ["old.id = 1", '1: missing FROM-clause entry for table "old"'],
  ["true) or (true", '5: syntax error at or near ")"'],
  ["true; select 1", '5: syntax error at or near ";"'],
  ["(id = 1", "1: this bracket is never closed"],
  ["id = '1", "6: unterminated quote or comment"],
])("%s", async (sql, expected) => {
  expect(await compile(sql)).toBe(expected);
});

test("on a pair, a bare column is the new row's", async () => {
  expect(await compile("old.id = new.id and id > 0", true)).toBe("((old.0 = row.0) and (row.0 > 0))");
});
