import { expect, test } from "vitest";
import { insertSql } from "./insert";

const TABLE = { schema: "public", name: "Order" };
const ROWS = [
  ["1", "'a'"],
  ["2", "default"],
];

test("names are quoted where they must be, and values are left as given", () => {
  expect(insertSql(TABLE, ["id", "user"], ROWS)).toBe(
    `insert into public."Order" (id, "user") values (1, 'a'), (2, default)`,
  );
});

test("a row with no columns takes the defaults, which Postgres allows no override for", () => {
  expect(insertSql(TABLE, [], [[]], { overridesIdentity: true, skipsConflicts: true })).toBe(
    `insert into public."Order" default values on conflict do nothing`,
  );
});

test("a multiline insert has a line for each row", () => {
  const options = { overridesIdentity: true, skipsConflicts: true, isMultiline: true };
  expect(insertSql(TABLE, ["id", "note"], ROWS, options).split("\n")).toEqual([
    `insert into public."Order" (id, note) overriding system value values`,
    "  (1, 'a'),",
    "  (2, default)",
    "  on conflict do nothing",
  ]);
});
