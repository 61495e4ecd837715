import { expect, test } from "vitest";
import { readExamples } from "../../content/examples";
import { afterPasteOver, isSameProject, tablesIn, withNewerCopy } from "./projects";
import { appendSql, fromExample, fromText } from "./workspace";

const examples = readExamples();
const trips = fromExample(examples[0]);
const fixed = {
  ...trips,
  ...appendSql(trips, 'alter policy "Companions can leave" on public.companions using (false);'),
};
const MINE = "create table notes (id int);";

test("tables are found in dumps and in the catalog query's JSON", () => {
  const text = `CREATE TABLE IF NOT EXISTS "public"."Notes" (); ${JSON.stringify('create unlogged table public."Teams" ()')}`;
  expect(tablesIn([{ text }])).toEqual(["notes", "teams"]);
});

test.each([
  ["a b c", "a b c d e", true],
  ["a b c", "a b d", true],
  ["profiles a b", "profiles c d", false],
  ["profiles", "profiles a b c", false],
])("%s and %s are one project: %s", (older, newer, isSame) => {
  expect(isSameProject(older.split(" "), newer.split(" "))).toBe(isSame);
});

test("a newer copy keeps the answers and the baseline, and not the applied fixes", () => {
  const older = { ...fixed, intent: "[@answers]\n# asked\nkey = no\n\n[trips]\ntenant = a\n" };
  const second = withNewerCopy(older, fromText("second"));
  expect(second).toEqual({ ...fromText("second", older.intent), baseline: { files: older.files } });
  const third = withNewerCopy(second, fromText("third", "[trips]\ntenant = b\n"));
  expect(third).toMatchObject({
    baseline: second.baseline,
    intent: "[trips]\ntenant = b\n\n[@answers]\n# asked\nkey = no\n",
  });
});

test.each([
  ["another schema over the example", fixed, "schema.sql", MINE, { appended: undefined, intent: "" }],
  [
    "the same into the emptied file",
    { ...fixed, files: fromText("").files },
    "schema.sql",
    MINE,
    { appended: undefined, intent: "" },
  ],
  [
    "the same over the fixes",
    fixed,
    "hedgerow-fixes.sql",
    MINE,
    { files: fromText(MINE).files, appended: undefined, intent: "" },
  ],
  ["a new table in the example", fixed, "schema.sql", examples[0].schema + MINE, null],
  ["a new table after the fixes", fixed, "hedgerow-fixes.sql", fixed.appended?.[0]?.text + MINE, null],
  ["another schema under one's own intent", { ...trips, intent: "[trips]" }, "schema.sql", MINE, null],
])("pasting %s", (_, workspace, name, text, change) => {
  expect(afterPasteOver(workspace, { name, text }, examples)).toStrictEqual(change);
});
