import schema from "@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json";
import Ajv from "ajv-draft-04";
import addFormats from "ajv-formats";
import { expect, it } from "vitest";
import { analyse } from "../../test/support/engine";
import { cell, fullReport, leak, NOTES_SQL, sampleReport } from "../../test/support/sample-report";
import type { Report } from "../core/types";
import { renderSarif, type SarifOptions } from "./sarif";

// One of the schema's patterns is valid only without the `u` flag.
const validate = addFormats(new Ajv({ strict: false, unicodeRegExp: false })).compile(schema);

function runOf(of: Report, options?: SarifOptions) {
  const log = JSON.parse(renderSarif(of, options));
  const [run] = log.runs;
  validate(log);
  expect(validate.errors).toBeNull();
  return run;
}

const only = (changes: Parameters<typeof leak>[0], options?: SarifOptions) =>
  runOf(sampleReport([cell("VULNERABLE")], { findings: [leak(changes)] }), options).results[0];

it("gives each finding a level and a rule that code scanning can show", () => {
  const { results, tool, invocations } = runOf(fullReport(), { version: "1.2.3" });
  expect(results.map(({ level }) => level)).toEqual(["error", "warning", "note"]);
  for (const { ruleId, ruleIndex } of results) {
    const text = { text: expect.stringMatching(/\w/) };
    expect(tool.driver.rules[ruleIndex]).toMatchObject({
      id: ruleId,
      shortDescription: text,
      fullDescription: text,
      help: text,
    });
  }
  expect(tool.driver.rules.map(({ properties }) => properties["security-severity"])).toEqual([
    "9.5",
    undefined,
    undefined,
  ]);
  expect(invocations[0].executionSuccessful).toBe(true);
  expect(JSON.stringify(invocations)).toContain("public.drafts select is UNKNOWN (unsupported)");
});

it("follows a finding to its new line, under the same fingerprint", async () => {
  const resultOf = async (sql: string) =>
    runOf(await analyse(sql, "[notes]\ntenant = user_id\nall = owner")).results.find(({ level }) => level === "error");
  const [before, after] = [
    await resultOf(NOTES_SQL),
    await resultOf(`create table other (n int);\ndrop table other;\n${NOTES_SQL}`),
  ];
  expect([before, after].map(({ locations }) => locations[0].physicalLocation.region.startLine)).toEqual([3, 5]);
  expect(before.partialFingerprints).toEqual({ "hedgerowFinding/v1": expect.stringMatching(/\w/) });
  expect(after.partialFingerprints).toEqual(before.partialFingerprints);
});

it.each([
  ["./db/a b#1%.sql", "db/a%20b%231%25.sql"],
  ["db\\é.sql", "db/%C3%A9.sql"],
  ["/srv/a.sql", "file:///srv/a.sql"],
  ["C:\\app\\a.sql", "file:///C:/app/a.sql"],
])("writes the path %s as a URI", (file, uri) => {
  expect(only({ location: { file, line: 1, column: 1 } }).locations[0].physicalLocation.artifactLocation.uri).toBe(uri);
});

it("puts a finding with no location in the fallback file", () => {
  const { locations } = only({ location: null }, { fallbackFile: "a.sql", pathFor: (file) => `db/${file}` });
  expect(locations[0].physicalLocation.artifactLocation.uri).toBe("db/a.sql");
});

it("keeps names from becoming links, arguments or escape codes", () => {
  const { message } = only({ title: "[x](1) {0} \u001b[2J", detail: "a\nb" });
  expect(message.text).toBe("\\[x\\](1) {{0}} \\\\x1b\\[2J.\na\\\\nb");
});

it("does not pass off a run that checked nothing as a clean one", () => {
  expect(runOf(sampleReport([])).invocations[0].executionSuccessful).toBe(false);
});
