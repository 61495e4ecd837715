import { expect, test } from "vitest";
import type { SchemaOutline, TableOutline } from "../types";
import { intentChoices, schemaChoices } from "./choices";
import { termAt } from "./names";
import { syntaxErrors } from "./syntax-errors";

const table = (schema: string, name: string, ...columns: string[]) =>
  ({
    schema,
    name,
    kind: "table",
    policies: [],
    columns: columns.map((column) => ({ name: column, type: "uuid", notNull: false, references: null })),
  }) as unknown as TableOutline;

const OUTLINE: SchemaOutline = {
  tables: [
    table("public", "notes", "id", "userId"),
    table("public", "staff", "firm"),
    table("storage", "objects", "path"),
  ],
  functions: [{ schema: "auth", name: "uid", signature: "() returns uuid", securityDefiner: false }],
  roles: ["app_user"],
};

/** `|` is the cursor. */
function at(choose: typeof intentChoices, marked: string) {
  const text = marked.replace("|", "");
  const choices = choose(text, marked.indexOf("|"), OUTLINE);
  return { texts: choices.terms.map((term) => term.text), term: termAt(text, choices) };
}

test.each([
  ["[no|", ["notes", "storage.objects", "@roles"], ["owner"]],
  ["[notes]\n|", ["tenant", "locked"], ["functions", "id"]],
  ["[notes]\ntenant = |", ["id", '"userId"'], ["firm", "owner"]],
  ["[notes]\nidentity = |", ["uid", "member"], ["notes"]],
  ["[notes]\nidentity = parent:|", ["staff"], ["uid"]],
  ["[notes]\nidentity = member:staff(|", ["firm"], ["id"]],
  ["[@roles]\nboss(x) = true\n[notes]\nselect = owner\n  or |", ["nobody", "boss", "id", "auth.uid"], ["tenant"]],
  ["[notes]\nselect = exists (select from staff s\n  where s.|)", ["firm"], ["id", "owner"]],
  ["[notes]\nselect = auth.|", ["uid"], ["owner"]],
  ["[notes]\nupdate = old.|", ["id"], ["owner"]],
  ["[notes]\nlocked = id |", ["unless"], ["owner"]],
  ["[notes]\nlocked = id unless |", ["owner"], ["unless"]],
  ["[@callers]\nroles = |", ["app_user"], ["notes"]],
  ["[@trusted]\n|", ["views"], ["tenant"]],
  ["[notes]\nselect = owner # or |", [], ["owner"]],
])("%j", (marked, offered, withheld) => {
  const { texts } = at(intentChoices, marked);
  expect(texts).toEqual(expect.arrayContaining(offered));
  expect(texts.filter((text) => withheld.includes(text))).toEqual([]);
});

test("SQL is offered the columns of its own statement's tables", () => {
  const { texts } = at(schemaChoices, "select from staff; create policy p on public.notes using (|);");
  expect(texts).toEqual(expect.arrayContaining(["id", "staff", "app_user"]));
  expect(texts).not.toContain("firm");
});

test("help is about the whole name under the cursor", () => {
  expect(at(intentChoices, "[notes]\nselect = OW|NER").term?.help).toContain("Whoever owns the row");
  expect(at(intentChoices, "[storage.obj|ects]").term?.help).toContain("`path`");
  expect(at(intentChoices, '[notes]\ntenant = "use|rId"').term?.help).toBe("A column of `notes`.");
  expect(at(schemaChoices, "select auth.u|id()").term?.detail).toBe("() returns uuid");
  expect(at(schemaChoices, "select unkn|own").term).toBeUndefined();
});

test("a mistake of syntax is found with no schema", () => {
  expect(syntaxErrors("a.intent", "[notes]\r\ntenant = id\r\n[oops")).toMatchObject([{ location: { line: 3 } }]);
});
