/** A slip in the SQL or the intent is reported where it is, and as what it is. */
import { expect, test } from "vitest";
import { readExamples } from "../../content/examples";
import { analyse } from "../support/engine";

const [{ schema, intent }] = readExamples();

async function errorsIn(sql, rules = intent) {
  const { diagnostics } = await analyse(sql, rules);
  return diagnostics.filter(({ severity }) => severity === "error");
}

test.each([
  ["a stray comma", "door_code text not null", "door_code text not null,", 10],
  ["a name that is never closed", 'see bookings" on', "see bookings on", 17],
  [
    "a string that is never closed",
    "door_code text not null",
    "door_code text default 'a,\n  kind text default 'b'",
    9,
  ],
])("%s is the first error, and the intent isn't blamed", async (_, from, to, line) => {
  const errors = await errorsIn(schema.replace(from, to));
  expect(errors[0]).toMatchObject({ source: "sql", location: { line } });
  expect(errors.filter(({ source }) => source === "intent")).toEqual([]);
});

test("an intent that is wrong by itself is still blamed beside a failed statement", async () => {
  const errors = await errorsIn(`${schema}create table later (id int,);`, "[trips]\ntenant = organizer_id\n");
  expect(errors.map(({ source }) => source)).toEqual(["sql", "intent"]);
});

test("a keyword of the intent in double quotes is told to lose them", async () => {
  const errors = await errorsIn(schema, '[trips]\ntenant = organiser_id\nall = "nobody"\n');
  expect(errors.map(({ message }) => message)).toEqual([expect.stringContaining("Write `nobody` without them")]);
});
