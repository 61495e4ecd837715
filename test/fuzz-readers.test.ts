/** Seeded property tests of our own readers: any input gives a result, or an error with its place. */
import fc from "fast-check";
import { zipSync, zlibSync } from "fflate";
import { expect, test } from "vitest";
import { syntaxErrors } from "../lib/features/outline/assist/syntax-errors";
import { readLink } from "../lib/features/share/link";
import { UnreadableWorkspace, writeWorkspace } from "../lib/features/share/workspace";
import { parseSuite, UnreadableSuite } from "../lib/features/testgen/suite";
import { planLoad } from "../lib/schema/database/load-plan";
import { openProject } from "../lib/schema/input/project";
import { readCases } from "./support/cases";

const cases = readCases("basics");
const FORMS = [
  ...cases.filter(({ name }) => /dump|do-loop|definer-read$/.test(name)).map(({ schema }) => schema),
  "Here it is:\n\n```sql\ncreate table “notes” (id int);\n```\nThat’s all.",
  "| schemaname | tablename | policyname | permissive | roles | cmd | qual | with_check |\n| --- | --- | --- | --- | --- | --- | --- | --- |\n| public | notes | own | PERMISSIVE | {public} | ALL | (a = b) | null |",
  'schemaname,tablename,policyname,permissive,roles,cmd,qual,with_check\npublic,notes,"own",PERMISSIVE,{public},ALL,"(a = b)",',
  '[{"schemaname": "public", "tablename": "notes", "policyname": "own", "roles": "{public}", "cmd": "ALL", "qual": "true"}]',
  "-- WARNING: This schema is for context only and is not meant to be run.\nCREATE TABLE public.notes (tags ARRAY, kind USER-DEFINED NOT NULL);",
  "-- +goose Up\ncreate table a ();\n-- +goose Down\ndrop table a;\n-- migrate:down\n\\connect b\ncopy a from stdin;\n1\n\\.\n",
];
const MARKS = [..."'\"`$;,|()[]{}\\#=\n\r\t\0\x1b\ud800\ufeff", "$$", "/*", "*/", "--", "```", "null", "[@"];

/** A sample with pieces cut out, repeated and put in. */
const damaged = (samples) =>
  fc
    .tuple(
      fc.constantFrom(...samples),
      fc.array(
        fc.tuple(
          fc.nat(),
          fc.nat(40),
          fc.oneof(fc.constantFrom("", ...MARKS), fc.string({ unit: "binary", maxLength: 4 })),
        ),
        { maxLength: 6 },
      ),
    )
    .map(([sample, edits]) =>
      edits.reduce((text, [at, length, piece]) => {
        const start = at % (text.length + 1);
        return text.slice(0, start) + piece + text.slice(Math.max(0, start + length - 20));
      }, sample),
    );

function expectWithin(text, location) {
  const lines = text.split(/\r\n|\r|\n/);
  expect(location.column).toBeGreaterThanOrEqual(1);
  expect(location.column).toBeLessThanOrEqual(lines[location.line - 1].length + 1);
}

test("every form of schema", () => {
  const property = fc.property(damaged(FORMS), (text) => {
    const { files, notes } = planLoad({ files: [{ name: "input", text }] });
    const places = [
      ...files.flat().map(({ statement }) => statement.location),
      ...notes.diagnostics.map(({ location }) => location),
    ];
    for (const location of places.filter(Boolean)) expectWithin(text, location);
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("an intent", () => {
  const property = fc.property(damaged(cases.flatMap(({ intent }) => intent ?? [])), (text) => {
    for (const { location } of syntaxErrors("app.intent", text)) expectWithin(text, location);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("files and zips", () => {
  const text = (content) => new TextEncoder().encode(content);
  const zip = zipSync(
    { "app/supabase/migrations/1.sql": text(FORMS[0]), "app/supabase/config.toml": text("[api]\nschemas = ['a']") },
    { mtime: "2020-01-01" },
  );
  const flipped = fc
    .array(fc.tuple(fc.nat(zip.length - 1), fc.nat(255)), { maxLength: 4 })
    .map((edits) => edits.reduce((bytes, [at, byte]) => bytes.with(at, byte), zip));
  const property = fc.property(
    fc.oneof(flipped, fc.uint8Array()),
    fc.constantFrom("a.zip", "a.sql", "config.toml"),
    (bytes, path) => {
      const project = openProject([{ path, bytes }]);
      expect(project.ok ? project.files.length : project.message.length).toBeGreaterThan(0);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("what a link holds", async () => {
  const workspace = writeWorkspace({
    files: [{ name: "a.sql", text: "select" }],
    intent: "[a]",
    baseline: { files: [] },
  });
  const property = fc.asyncProperty(damaged([workspace]), async (text) => {
    const read = await readLink(`#v1=${Buffer.from(zlibSync(Buffer.from(text))).toString("base64url")}`).catch(
      (error) => error,
    );
    expect(read instanceof UnreadableWorkspace || Array.isArray(read.files)).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a test suite", () => {
  const one = {
    description: "",
    method: "GET",
    path: "/a",
    expectedStatus: 200,
    caller: { role: "a" },
    seed: [{ table: "a", row: {} }],
  };
  const field = fc.constantFrom(...Object.keys(one), "body", "headers", "before", "expectedRows");
  const changed = fc.tuple(field, fc.jsonValue()).map(([name, value]) => JSON.stringify([{ ...one, [name]: value }]));
  const property = fc.property(fc.oneof(changed, damaged([JSON.stringify({ tests: [one] })])), (text) => {
    try {
      expect(parseSuite(text, "suite.json").version).toBe(1);
    } catch (error) {
      expect(error).toBeInstanceOf(UnreadableSuite);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
