import { beforeAll, expect, test } from "vitest";
import { lowered } from "../../../test/support/ir";
import { writesOneRow } from "./single-row";

const WRITES: [string, boolean][] = [
  ["update t set a = 1 where id = n", true],
  ["delete from t where a = n and b = 2", true],
  ["update t set a = 1 where a = n", false],
  ["update t set a = 1 where id = n or id = 2", false],
  ["update t set a = 1 where id = b", false],
  ["update t set a = 1 where id = nextval('s')::int", false],
  ["update t set a = 1 where id = (select u.id from u where u.id = t.a)", false],
  ["update t set a = 1 from u where t.id = u.id", false],
  ["update t set a = 1 where partly = n", false],
  ["update parent set id = 1 where id = n", false],
];

let schema: Awaited<ReturnType<typeof lowered>>;
beforeAll(async () => {
  schema = await lowered(`create table t (id int primary key, a int, b int, partly int, unique (a, b));
    create unique index on t (partly) where a > 0;
    create table u (id int); create sequence s;
    create table parent (id int primary key); create table child () inherits (parent);
    ${WRITES.map(([sql], at) => `create function f${at}(n int) returns void language sql as $$ ${sql} $$;`).join("\n")}`);
});

test.each(WRITES.map((row, at) => [...row, at] as const))("%s writes at most one row: %s", (_, expected, at) => {
  const [{ write }] = schema.body(`f${at}`).statements;
  expect(writesOneRow(schema.catalog, write)).toBe(expected);
});
