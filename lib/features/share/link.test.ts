import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isPermalink, linkTo, MAX_EXPANDED_BYTES, MAX_LINK_LENGTH, readLink } from "./link";
import { looksLikeWorkspace, readWorkspace, UnreadableWorkspace, type Workspace, writeWorkspace } from "./workspace";

// These two files were written in format 1, and must never change.
const fixture = (name: string) => readFileSync(new URL(`fixtures/${name}`, import.meta.url), "utf8").trim();
const FILE = fixture("format-1.hedgerow.json");
const FRAGMENT = new URL(fixture("format-1.link.txt")).hash;
const { format, version, ...FIELDS } = JSON.parse(FILE);

const fragmentOf = (workspace: Workspace) => new URL(linkTo("https://example.com/#old", workspace)).hash;
const holding = (text: string) => ({ files: [{ name: "schema.sql", text }] });

test("format 1 is read whole, from a link and from a file", async () => {
  expect(await readLink(FRAGMENT)).toEqual(FIELDS);
  expect(await readLink(`${FRAGMENT}).`)).toEqual(FIELDS);
  expect(readWorkspace(`\ufeff${FILE}`, "It")).toEqual(FIELDS);
  expect(JSON.parse(writeWorkspace(FIELDS))).toEqual({ format, version, ...FIELDS });
  expect([FILE, '[{"policyname": "a"}]'].map(looksLikeWorkspace)).toEqual([true, false]);
  expect([FRAGMENT, "#top", ""].map(isPermalink)).toEqual([true, false, false]);
});

test("any text comes back from its link", async () => {
  const text = fc.oneof(fc.string({ unit: "binary", size: "large" }), fc.constant("\ud800\0\r\n"));
  await fc.assert(
    fc.asyncProperty(text, async (sql) => {
      expect(await readLink(fragmentOf(holding(sql)))).toEqual(holding(sql));
    }),
    { seed: 1 },
  );
});

test("a link that is cut or changed anywhere is refused, and never read as other SQL", async () => {
  const place = fc.integer({ min: 4, max: FRAGMENT.length - 3 });
  await fc.assert(
    fc.asyncProperty(place, fc.constantFrom("A", "z", "%", "", null), async (at, put) => {
      const damaged = FRAGMENT.slice(0, at) + (put === null ? "" : put + FRAGMENT.slice(at + 1));
      const read = await readLink(damaged).catch((error) => error);
      if (!(read instanceof UnreadableWorkspace)) expect(read).toEqual(FIELDS);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("a link that is too long, expands too far or is newer says which", async () => {
  await expect(readLink(`#v1=${"A".repeat(MAX_LINK_LENGTH)}`)).rejects.toThrow("more than a link may");
  await expect(readLink(fragmentOf(holding(" ".repeat(MAX_EXPANDED_BYTES))))).rejects.toThrow("more than a link may");
  await expect(readLink("#v2=anything")).rejects.toThrow("is in format 2");
});

test.each([
  [FILE.slice(0, -5), "is damaged, or is not a Hedgerow workspace"],
  [FILE.replace('"version": 1', '"version": 3'), "is in format 3"],
  [FILE.replace('"supabase"', '"oracle"'), 'its field "platform"'],
  [FILE.replace("2_policies", "1_notes"), 'its field "files"'],
  [FILE.replace("hedgerow-fixes.sql", "migrations/1_notes.sql"), 'its field "appended"'],
])("a bad workspace file is refused (%#)", (text, message) => {
  expect(() => readWorkspace(text, "It")).toThrow(message);
});
