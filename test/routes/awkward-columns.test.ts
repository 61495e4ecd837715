/** A leak must be shown whatever the other columns of its table demand of a row. */
import { expect, test } from "vitest";
import { notes, OWNER_ONLY } from "../false-proofs/trap";
import { check } from "../support/engine";

test.each([
  String.raw`char(11) check (x ~ '^\d{11}$')`,
  String.raw`text check (x ~ '^\+[1-9]\d{7,14}$')`,
  "text check (x ~ '^[A-Z]{2}[- ][[:digit:]]{4}$')",
  "text check (x similar to '#[0-9A-F]{6}')",
  "text check (length(x) between 15 and 34 and x = upper(x))",
  String.raw`text check (x ~ '^(https?://)?(www\.)?([a-z0-9-]{1,63}\.)+[a-z]{2,24}(/[\w./%-]{0,200})?$')`,
  String.raw`text check (x ~ '^(?=.*[A-Z])(?=.*\d).{8,}$')`,
  "bytea check (octet_length(x) = 32)",
  "bit(8)",
  "circle",
  "date check (extract(isodow from x) = 1)",
  "timestamptz check (extract(hour from x) between 8 and 10)",
  "jsonb check (x ?& array['a', 'b'])",
  "text[] check (x <@ array['a', 'b'] and cardinality(x) > 0)",
  "real check (x > 100 and x < 250)",
  "jsonb check (jsonb_typeof(x) = 'object' and x ? 'version')",
  "jsonb check (jsonb_array_length(x) >= 3)",
  "int[] check (array_length(x, 1) between 3 and 5)",
])("%s", async (column) => {
  const app = `${notes(`x ${column} not null`)} create policy everyone on notes using (true);`;
  expect(Object.values(await check(app, OWNER_ONLY))).toEqual(Array(4).fill("VULNERABLE"));
});
