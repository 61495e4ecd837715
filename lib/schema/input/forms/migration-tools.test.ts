import { expect, test } from "vitest";
import { readSchema } from "../read";

function read(text: string, name = "db/1.sql"): { kept: string[]; assumed: string[] } {
  const { files, notes } = readSchema({ files: [{ name, text }] });
  return { kept: files.flatMap(({ statements }) => statements.map((s) => s.text)), assumed: [...notes.assumptions] };
}

test.each([
  ["-- +goose Up", "-- +goose Down"],
  ["-- migrate:up", "-- migrate:down"],
])("after %s, the undoing is left out, and the report says so", (up, down) => {
  expect(read(`${up}\nselect 1;\n${down}\nselect 2;`)).toEqual({
    kept: ["select 1"],
    assumed: [expect.stringContaining('"down" parts')],
  });
});

test.each([
  ["with no up", "select 1;\n-- migrate:down\nselect 2;", undefined],
  ["in a string", "-- migrate:up\nselect '\n-- migrate:down\n';\nselect 2;", undefined],
  ["that Supabase runs", "-- migrate:up\nselect 1;\n-- migrate:down\nselect 2;", "supabase/migrations/1.sql"],
])("a down mark %s hides nothing", (_, text, name) => {
  expect(read(text, name).kept.at(-1)).toBe("select 2");
});
