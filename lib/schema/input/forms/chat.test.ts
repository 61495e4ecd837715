import { expect, test } from "vitest";
import { readSchema } from "../read";

const statementsIn = (text: string): string[] =>
  readSchema({ files: [{ name: "schema.sql", text }] }).files.flatMap(({ statements }) =>
    statements.map((s) => s.text),
  );

const HIDDEN = "alter table notes disable row level security";

test.each([
  ["a quoted name", (inner: string) => `create view v as select 1 as "${inner}"`],
  ["a string that follows its type", (inner: string) => `select text'${inner}'`],
])("a fence in %s hides no statement", (_, quoting) => {
  const statements = [quoting("a\n```js\n"), HIDDEN, quoting("\n```\nb")];
  expect(statementsIn(statements.join("; "))).toEqual(statements);
});

test("an answer whose prose starts like SQL is still an answer", () => {
  expect(statementsIn(`With this, it's off:\n\`\`\`sql\n${HIDDEN};\n\`\`\`\nThat is all.`)).toEqual([HIDDEN]);
});
