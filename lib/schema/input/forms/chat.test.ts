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

const ANSWER = "Here:\n```sql\nselect 1;\n```\n\n";
const COMPARES = "select 2\n> 1";

test.each([
  ["a quotation", "> ", "> "],
  ["a quotation without spaces", ">", ">"],
  ["a nested quotation", "> > ", "> > "],
  ["a list item", "1. ", ""],
  ["a list in a quotation", "> - ", "> "],
  ["no container", "", ""],
])("a fence in %s is applied, and its `>` operator stays", (_, first, later) => {
  const block = `${first}\`\`\`sql\n${COMPARES};\n${HIDDEN};\n\`\`\``.replaceAll("\n", `\n${later}`);
  expect(statementsIn(`${ANSWER}${block}\nDone.`)).toEqual(["select 1", COMPARES, HIDDEN]);
});

test("a quoted statement with no fence is applied", () => {
  expect(statementsIn(`${ANSWER}> ${HIDDEN};`)).toEqual(["select 1", HIDDEN]);
});

const omissionsIn = (text) => readSchema({ files: [{ name: "schema.sql", text }] }).notes.omissions;

test.each([
  ["inline code", `Then run \`${HIDDEN}\`.`],
  ["a shell command", `\`\`\`bash\npsql -c "${HIDDEN}"\n\`\`\``],
  ["a diff", '```diff\n+create policy "a b" on notes for select using (true);\n```'],
  ["several lines of a diff", "```diff\n+create policy a\n+  on notes using (true);\n```"],
  ["a diff of one clause", "```diff\n+  using (true);\n-  using (false);\n```"],
  ["joined strings", '```js\nrun("create policy a " +\n  "on notes using (true)")\n```'],
  ["a grant of a role", "Then run `grant service_role to authenticated`."],
  ["a change of a bucket", "Then run `update storage.buckets set public = true`."],
  ["a list item", "- grant select on notes to anon;"],
  ["a table", "| 1 | create view v as select * from notes; |"],
  ["a capitalised statement", "Create policy a on notes\nusing (true);"],
])("a statement in %s is reported and blocks proofs", (_, text) => {
  expect(omissionsIn(ANSWER + text)).toMatchObject([{ location: { line: text.startsWith("```") ? 7 : 6 } }]);
});

test.each([
  "Create policy rules on the table as you like, and grant access to the team.",
  `\`\`\`sql\n${HIDDEN};\n\`\`\`\nThe line \`${HIDDEN}\` turns it off.`,
])("prose is no omission: %j", (text) => {
  expect(omissionsIn(ANSWER + text)).toEqual([]);
});

test.each([
  ["## Rollback", ["select 1"]],
  ["**To undo this change:**", ["select 1"]],
  ["Revert the old policy:", ["select 1", HIDDEN]],
])("after %j, the statements are %j", (heading, statements) => {
  const text = `${ANSWER}${heading}\n\`\`\`sql\n${HIDDEN};\n\`\`\``;
  expect([statementsIn(text), omissionsIn(text)]).toEqual([statements, []]);
});
