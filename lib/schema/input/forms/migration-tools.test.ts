import { expect, test } from "vitest";
import { readSchema } from "../read";

function read(text: string, name = "db/1.sql"): { kept: string[]; assumed: string[] } {
  const { files, notes } = readSchema({ files: [{ name, text }] });
  return { kept: files.flatMap(({ statements }) => statements.map((s) => s.text)), assumed: [...notes.assumptions] };
}

test.each([
  ["-- +goose Up", "-- +goose Down"],
  ["-- migrate:up", "-- migrate:down"],
  ["-- Up Migration", "---- down migration"],
  ["-- +micrate Up", "-- +micrate Down"],
  ["# --- !Ups", "# --- !Downs"],
  ["-- ==== UP ====", "-- ==== DOWN ===="],
  ["-- migration.sql --", "-- down.sql --"],
  ["-- tern", "---- create above / drop below ----"],
  ["/* Up */", "/* Down */"],
  ["-- UP (apply)", "-- DOWN (rollback)"],
  ["-- Up", "-- Rollback"],
  ["-- MyBatis", "-- //@UNDO"],
])("after %s, the down section is left out, and the report says so", (up, down) => {
  expect(read(`${up}\nselect 1;\n${down}\nselect 2;`)).toEqual({
    kept: ["select 1"],
    assumed: [expect.stringContaining('"down" parts')],
  });
});

test.each([
  ["with no up", "select 1;\n-- migrate:down\nselect 2;", undefined],
  ["that is a sentence", "-- Up\nselect 1;\n-- down here are the policies\nselect 2;", undefined],
  ["in a block comment", "-- Up\nselect 1;\n/*\n-- Down\nselect 3;\n*/ select 2;", undefined],
  ["over a rollback that is commented out", "-- Up\nselect 1;\n-- Down\n-- drop table a;\nselect 2;", undefined],
  ["in a string", "-- migrate:up\nselect '\n-- migrate:down\n';\nselect 2;", undefined],
  ["that is another word, with no up", "select 1;\n-- Rollback\nselect 2;", undefined],
  ["that Flyway runs", "-- Up migration\nselect 1;\n-- Down migration: see U2__a.sql\nselect 2;", "db/V2__a.sql"],
  ["that Prisma runs", "-- Up\nselect 1;\n-- Down\nselect 2;", "prisma/migrations/1_votes/migration.sql"],
  ["that Supabase runs", "-- migrate:up\nselect 1;\n-- migrate:down\nselect 2;", "supabase/migrations/1.sql"],
])("a down mark %s hides nothing", (_, text, name) => {
  expect(read(text, name).kept.at(-1)).toBe("select 2");
});

test("a down section may come first", () => {
  expect(read("-- Down Migration\nselect 1;\n-- Up Migration\nselect 2;").kept).toEqual(["select 2"]);
});

test("concatenated migrations that have no up marker block proofs", () => {
  const text = "select 1;\n---- create above / drop below ----\nselect 2;\n".repeat(2);
  expect(readSchema({ files: [{ name: "all.sql", text }] }).notes.omissions).toMatchObject([{ location: { line: 2 } }]);
});

test.each([
  ["a rollback that is partly commented out", "-- Up\nselect 1;\n-- Down\n-- drop table a;\ndrop policy b on c;"],
  ["SQL above node-pg-migrate's up marker", "drop policy b on c;\n-- Up Migration\nselect 1;"],
  ["Graphile's include", "--!include policies.sql\nselect 1;"],
  [
    "a changeset for another database",
    "--changeset a:1 dbms:postgresql\nselect 1;\n--changeset a:2 dbms:h2\nselect 2;",
  ],
  ["a down marker above all the SQL", "-- Up migration\n-- Down migration: there is none\nselect 1;"],
])("%s blocks proofs", (_, text) => {
  expect(readSchema({ files: [{ name: "1.sql", text }] }).notes.omissions).toHaveLength(1);
});
