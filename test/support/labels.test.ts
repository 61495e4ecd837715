import { join } from "node:path";
import { expect, test } from "vitest";
import { casesIn, requestForCase } from "./cases";
import { folderWith } from "./folder";
import { unmetLabels } from "./labels";

const CELL = "public.notes select";
const cell = (verdict, reason = null) => ({ table: "public.notes", command: "select", verdict, reason, detail: null });
const problem = (title, detail = "") => ({ title, detail, consequences: [] });
const REPORT = { platform: "supabase", results: [cell("VULNERABLE")], problems: [], questions: [], diagnostics: [] };

function caseWith(fields, files = { "schema.sql": "" }, group = "apps") {
  const all = Object.entries({ "case.json": JSON.stringify({ about: "", ...fields }), ...files });
  return casesIn(folderWith(Object.fromEntries(all.map(([name, text]) => [join(group, "one", name), text]))))[0];
}

test.each([
  ["vulnerable", "V"],
  ["isolated", "I"],
  ["broken", "B"],
  ["raised", "V?"],
  ["notIsolated", "VB?U"],
  ["notVulnerable", "I?"],
  ["decided", "VIB?"],
])("%s accepts %s", (label, accepted) => {
  const app = caseWith({ [label]: [CELL] });
  const results = {
    V: [cell("VULNERABLE")],
    I: [cell("ISOLATED")],
    B: [cell("BROKEN")],
    "?": [cell("UNKNOWN", "needs-intent")],
    U: [cell("UNKNOWN", "unsupported")],
    none: [],
  };
  const meets = (key) => unmetLabels(app, { ...REPORT, results: results[key] }).length === 0;
  expect(Object.keys(results).filter(meets).join("")).toBe(accepted);
});

test.each([
  [{ problems: 1 }, { problems: [problem("a")] }, { problems: [problem("a"), problem("b")] }],
  [{ questions: 0 }, { problems: [problem("a")] }, { questions: [problem("a")] }],
  [{ mentions: ["revoke"] }, { questions: [problem("a", "The REVOKE")] }, { questions: [problem("a")] }],
  [{ mentions: ["FORCE"] }, { problems: [problem("No FORCE")] }, { problems: [problem("Not enforced")] }],
  [{ title: "admin" }, { problems: [problem("An admin")] }, { problems: [problem("a", "admin"), problem("An admin")] }],
  [{ platform: "postgres" }, { platform: "postgres" }, {}],
  [{}, {}, { diagnostics: [{ severity: "error", source: "sql" }] }],
  [{}, {}, { diagnostics: [{ severity: "warning", source: "analysis" }] }],
])("%j is met by %j, and not by %j", (fields, good, bad) => {
  const app = caseWith({ vulnerable: [CELL], ...fields });
  expect([good, bad].map((report) => unmetLabels(app, { ...REPORT, ...report }).length)).toEqual([0, 1]);
});

test("a case in gaps may have errors in its SQL, and no others", () => {
  const app = caseWith({ vulnerable: [CELL] }, undefined, "gaps");
  const diagnostics = ["sql", "intent", "analysis"].map((source) => ({ severity: "error", source, message: "x" }));
  expect(unmetLabels(app, { ...REPORT, diagnostics })).toEqual(["intent error: x", "analysis error: x"]);
});

test("a project is read with its settings and its intent", async () => {
  const files = {
    "app.intent": "[notes]",
    "project/supabase/config.toml": "[api]\nschemas = ['app']",
    "project/supabase/migrations/1_notes.sql": "create table notes ();",
    "project/supabase/seed.sql": "select 1;",
  };
  expect(await requestForCase(caseWith({ vulnerable: [CELL] }, files))).toMatchObject({
    files: [{ name: "project/supabase/migrations/1_notes.sql" }],
    intent: "[notes]",
    exposedSchemas: ["public", "app"],
  });
});

test.each([
  [{ vulnerabel: [CELL] }, undefined, /case\.json: .*vulnerabel/],
  [{}, undefined, /labels no cell/],
  [{ raised: [CELL], decided: [CELL] }, undefined, /labels a cell twice/],
  [{ raised: [CELL] }, {}, /either schema\.sql or the folder project/],
])("the case %j is refused", (fields, files, message) => {
  expect(() => caseWith(fields, files)).toThrow(message);
});
