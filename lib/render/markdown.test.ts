import fc from "fast-check";
import { marked } from "marked";
import { expect, it } from "vitest";
import { cell, fullReport, leak, sampleCells, sampleReport } from "../../test/support/sample-report";
import { renderMarkdown } from "./markdown";

const tagsOf = (markdown: string) =>
  [...marked.parse(markdown, { async: false }).matchAll(/<\/?(\w+)/g)]
    .map(([, tag]) => tag)
    .filter((tag) => tag !== "code");

it("gives the verdict first and folds the rest", async () => {
  const linkFor = () => "https://playground.example/#v1.(a b)";
  await expect(renderMarkdown(fullReport(), { linkFor })).toMatchFileSnapshot("markdown.test.txt");
});

it("says so when all is proved, and when nothing was checked", () => {
  expect(renderMarkdown(sampleReport(sampleCells("public.notes", "ISOLATED")))).toContain(
    "### Hedgerow: proved\n\n4 isolated",
  );
  const diagnostics = [{ severity: "error", source: "intent", message: "No such table.", location: null }] as const;
  expect(renderMarkdown(sampleReport([], { diagnostics }))).toMatch(
    /intent has an error\n\n- \*\*error\*\* No such table/,
  );
});

it("keeps any name as text", () => {
  const pieces = [
    "`",
    "```",
    "|",
    "$x$",
    "<img src=x>",
    "</details>",
    "@octocat",
    "#12",
    "\n",
    "\n\n# ",
    "\u001b[2J",
    "\\",
    " ",
  ];
  const more = [
    "[a](b)",
    "*",
    "_",
    "~~",
    "www.a.example",
    "http://a.example",
    "&amp;",
    ":smile:",
    "- ",
    "1. ",
    "a",
    "'",
    "<!--",
  ];
  const render = (name: string) => {
    const witness = { ...leak().witness, effect: name, steps: [{ description: name, query: `select from "${name}"` }] };
    const location = { file: name, line: 1, column: 1 };
    const finding = leak({ title: name, detail: name, table: name, fix: name, location, witness } as never);
    return renderMarkdown(
      sampleReport([cell("VULNERABLE"), cell("UNKNOWN", { table: name, detail: name })], {
        findings: [finding],
        assumptions: [name],
      }),
    );
  };
  const usual = tagsOf(render("notes"));
  const names = fc
    .array(fc.constantFrom(...pieces, ...more), { minLength: 1, maxLength: 6 })
    .map((parts) => `${parts.join("")}z`);
  const property = fc.property(names, (name) => {
    const markdown = render(name);
    expect(tagsOf(markdown)).toEqual(usual);
    expect(markdown).not.toContain("\u001b");
    const outsideCode = marked.parse(markdown, { async: false }).replace(/<code[^>]*>.*?<\/code>/gs, "");
    expect(outsideCode).not.toMatch(/[@$]|#12|:smile:/);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it("stays under the size limit, with whole blocks and a note that some are left out", () => {
  for (const amount of [100, 1500]) {
    const findings = Array.from({ length: amount }, (_, index) => leak({ title: `Fuite numéro ${index}` }));
    const markdown = renderMarkdown(sampleReport([cell("VULNERABLE")], { findings }));
    expect(Buffer.byteLength(markdown)).toBeLessThanOrEqual(60_000);
    expect(markdown).toContain(`with ${amount} problems`);
    expect(markdown).toContain("Fuite numéro 99\n");
    expect(markdown).toContain("left out to fit");
    expect(markdown.split("<details>").length).toBe(markdown.split("</details>").length);
  }
});

it("drops a link that is too long or is no web address, and keeps the details", () => {
  for (const address of [`https://playground.example/#${"x".repeat(70_000)}`, "javascript:alert(1)"]) {
    const markdown = renderMarkdown(fullReport(), { linkFor: () => address });
    expect(markdown).not.toContain("Open in the playground");
    expect(markdown).toContain("**Fix**");
  }
});
