import { expect, test } from "vitest";
import { cell, fullReport, leak, sampleCells, sampleReport } from "../../test/support/sample-report";
import { renderHtml } from "./html";
import { renderMarkdown } from "./markdown";
import { accessMapOf, isAsVisitors } from "./overview/access-map";
import { attackStoryOf } from "./overview/story";
import { projectNameOf, summaryOf } from "./overview/summary";

const tagsOf = (page) => page.match(/<[^>]*>/g);

test("the page needs no other file, and runs no script", () => {
  const page = renderHtml(fullReport());
  expect(page).toContain("default-src 'none'");
  expect(page).not.toMatch(/<script|<link|<img|\b(src|href)=|url\(|@import/);
});

test("users' text stays text", () => {
  const render = (name) => {
    const row = { [name]: name };
    const witness = {
      ...leak().witness,
      effect: name,
      seed: [{ table: name, row }],
      steps: [{ description: name, query: name }],
    };
    const location = { file: name, line: 1, column: 1 };
    const finding = leak({
      title: name,
      detail: name,
      table: name,
      policy: name,
      policy_expr: name,
      fix: name,
      role: name,
      location,
      witness,
    } as never);
    const calls = [
      {
        location,
        kind: "table",
        name,
        command: "select",
        method: name,
        client: "browser",
        status: "refused",
        detail: name,
      },
    ];
    return renderHtml(
      sampleReport([cell("UNKNOWN", { table: name, detail: name })], {
        findings: [finding],
        assumptions: [name],
        calls,
      } as never),
    );
  };
  const page = render(`</pre></style><img src=x onerror="alert(1)">&amp;\u202e\u001b`);
  expect(tagsOf(page)).toEqual(tagsOf(render("notes")));
  expect(page).not.toContain("\u202e");
});

test.each([
  ["HTML", (whole) => renderHtml(whole)],
  ["Markdown", (whole) => renderMarkdown(whole, { maxBytes: Infinity })],
])("%s holds every finding of 60 problems", (_, render) => {
  const findings = Array.from({ length: 120 }, (_, n) =>
    leak({ id: `${n}`, policy: `p${n}`, fix: `drop policy p${n};` }),
  );
  const problems = Array.from({ length: 60 }, (_, n) => ({
    ...findings[2 * n],
    consequences: [],
    findings: [2 * n, 2 * n + 1],
  }));
  const text = render(sampleReport([cell("VULNERABLE")], { findings, problems } as never));
  expect(findings.filter(({ fix }) => !text.includes(fix))).toEqual([]);
});

const proved = sampleCells("public.notes", "ISOLATED");
const grave = leak({ verdict: "INFO", rule: "exposed-service-key" });
const failed = { severity: "error", source: "sql", message: "", location: null } as const;

test.each([
  ["every cell proved", sampleReport(proved), "ISOLATED", "The one table is proved to keep users' data apart."],
  [
    "an assumption",
    sampleReport(sampleCells("public.notes", "ISOLATED", { assumed: "Admins" })),
    "ISOLATED",
    "if the access that is assumed",
  ],
  ["an exposed key", sampleReport(proved, { findings: [grave] }), "UNKNOWN", "serious warning"],
  ["a failed statement", sampleReport(proved, { diagnostics: [failed] }), "UNKNOWN", "didn't load"],
  ["an unknown cell", sampleReport([cell("UNKNOWN")]), "UNKNOWN", "1 of 1 table is not proved"],
  ["no table", sampleReport([]), "UNKNOWN", "Nothing was checked"],
])("the summary of %s", (_, whole, verdict, words) => {
  expect(summaryOf(whole)).toMatchObject({ verdict, sentence: expect.stringContaining(words) });
});

test("the map says that visitors have no access only where that is proved", () => {
  const access = [{ who: "user", rows: "all", status: "problem" }] as const;
  const results = [
    ...proved,
    cell("UNKNOWN", { table: "public.open" }),
    cell("VULNERABLE", { table: "public.leaky", access }),
  ];
  expect(
    accessMapOf({ results }).map(({ table: name, cells }) => [name, cells.visitor[0]?.extent, cells.user[0]?.extent]),
  ).toEqual([
    ["public.leaky", "Not proved", "All rows"],
    ["public.open", "Not proved", "Not proved"],
    ["public.notes", "No access", undefined],
  ]);
});

test("the page is named after the project's folder, as text", () => {
  const named = (name) => projectNameOf([{ name, text: "" }]);
  const paths = ["shop-main/supabase/migrations/1.sql", "../supabase/migrations/1.sql", "schema.sql"];
  expect(paths.map(named)).toEqual(["shop", undefined, undefined]);
  expect(renderHtml(fullReport(), { project: "</title><b>" })).not.toContain("</title><b>");
});

test("a story speaks of the attacker, and leaves names as they are", () => {
  const steps = [{ description: "Set `your` on your own row", query: "" }];
  const witness = { ...leak().witness, steps, effect: "The new row was stored, and it isn't the caller's." };
  expect(attackStoryOf(leak({ command: "insert", witness }))).toMatchObject({
    does: ["Set `your` on their own row."],
    gets: "The new row was stored, and it isn't theirs.",
  });
});

test("a story names each step's table once", () => {
  const step = (description, kind) => ({ description, query: "", action: { kind, schema: "public", name: "staff" } });
  const steps = [step("Add yourself to staff as 'admin'", "insert"), step("Ask for someone else's row", "select")];
  expect(attackStoryOf(leak({ witness: { ...leak().witness, steps } })).does).toEqual([
    "Add themselves to `staff` as 'admin'.",
    "Ask for someone else's row in `staff`.",
  ]);
});

test("a table that is open to visitors shows no narrower access beside that", () => {
  const access = [
    { who: "visitor", rows: "published", status: "assumed" },
    { who: "visitor", rows: "all", status: "problem" },
  ] as const;
  const [row] = accessMapOf({ results: [cell("VULNERABLE", { access })] });
  expect([row.cells.visitor.map(({ extent }) => extent), isAsVisitors(row, "user")]).toEqual([["All rows"], true]);
});
