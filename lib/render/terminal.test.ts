import { stripVTControlCharacters } from "node:util";
import { describe, expect, test } from "vitest";
import { cell, fullReport, leak, NOTES_SQL, sampleCells, sampleReport, VICTIM } from "../../test/support/sample-report";
import { COMMANDS } from "../core/types";
import { inertJson } from "./escape";
import { renderTerminal } from "./terminal";

const sources = [{ name: "schema.sql", text: NOTES_SQL }];
const render = (given, options = {}) =>
  renderTerminal(given, { color: false, width: 100, verbose: false, sources, ...options });
const lastLine = (given) => render(given).trimEnd().split("\n").at(-1);
const error = (message, location = null, source = "sql") => ({ severity: "error", source, message, location });
const withWitness = (changes) =>
  sampleReport([cell("VULNERABLE")], { findings: [leak({ witness: { ...leak().witness, ...changes } })] });

test("a report with every section", async () => {
  await expect(render(fullReport())).toMatchFileSnapshot("terminal.test.txt");
});

test("colour adds nothing to the words", () => {
  const colored = render(fullReport(), { color: true, verbose: true });
  expect(colored).toContain("\x1b[31mVULNERABLE");
  expect(stripVTControlCharacters(colored)).toBe(render(fullReport(), { verbose: true }));
});

test("only the verbose view has proofs and reproductions", () => {
  const parts = ["directly, as authenticated", "public.bump is trusted.", "(check-sat)", "rollback;", VICTIM];
  expect(parts.filter((part) => render(fullReport()).includes(part))).toEqual([]);
  expect(parts.filter((part) => render(fullReport(), { verbose: true }).includes(part))).toEqual(parts);
});

test.each([
  [sampleReport(sampleCells("public.a", "ISOLATED")), "Proved: 4 isolated (1 table, 1 policy)"],
  [sampleReport([cell("ISOLATED"), cell("UNKNOWN")]), "Not fully proved: 1 unknown, 1 isolated (1 table, 1 policy)"],
  [sampleReport([cell("BROKEN"), cell("UNKNOWN")]), "Not working: 1 broken, 1 unknown (1 table, 1 policy)"],
  [
    sampleReport([cell("UNKNOWN", { reason: "incomplete-schema" })], { diagnostics: [error("no")] }),
    "Incomplete schema: 1 unknown (1 table, 1 policy, 1 error in the input)",
  ],
  [sampleReport([]), "Nothing was checked: no table was loaded."],
  [sampleReport([], { diagnostics: [error("no", null, "intent")] }), "Nothing was checked: the intent has an error."],
  [sampleReport([], { diagnostics: [error("no", null, "analysis")] }), "Nothing was checked: see the error above."],
])("the summary, case %#", (given, summary) => {
  expect(lastLine(given)).toBe(summary);
});

describe("rows", () => {
  const seeded = (row, people = {}) => render(withWitness({ seed: [{ table: "t", row, target: false }], people }));

  test("NULL is distinct from the text NULL", () => {
    expect(seeded({ a: null, b: "NULL", c: "" })).toContain("NULL  'NULL'  ''");
  });

  test("an id is named inside a longer value, unless it is short enough to be a coincidence", () => {
    const text = seeded({ a: `${VICTIM}/a.png`, b: "17", c: "1" }, { [VICTIM]: "victim", 1: "their team" });
    expect(text).toContain("<victim>/a.png  17  1 (their team)");
  });

  test("a value may be the name of a method of every object", () => {
    expect(seeded({ job: "constructor" })).toMatch(/^ +job +constructor$/m);
  });

  test("a row too wide for the screen is listed downwards", () => {
    const row = Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`column_${index}`, `value ${index}`]));
    expect(seeded(row)).toMatch(/^ +column_11 +value 11$/m);
  });
});

describe("excerpts", () => {
  const marked = (text, word) => {
    const column = text.indexOf(word) + 1;
    const location = { file: "a.sql", line: 1, column, end_line: 1, end_column: column + word.length };
    const output = render(sampleReport([], { diagnostics: [error("no", location)] }), {
      sources: [{ name: "a.sql", text }],
    });
    return output.split("\n").filter((line) => line.includes(" |"));
  };

  test("the mark lines up after tabs and wide characters", () => {
    expect(marked("\tselect '表', oops", "oops")).toEqual([
      "    1 |   select '表', oops",
      "      |                ^^^^",
    ]);
  });

  test("a very long line is cut to the part that matters", () => {
    const [code, mark] = marked(`${"x ".repeat(5000)}oops${" y".repeat(5000)}`, "oops");
    expect(code.length).toBeLessThanOrEqual(100);
    expect(code.indexOf("oops")).toBe(mark.indexOf("^^^^"));
  });

  test("a place outside the sources is still named", () => {
    expect(render(sampleReport([], { diagnostics: [error("no", { file: "b.sql", line: 9, column: 2 })] }))).toContain(
      "--> b.sql:9:2",
    );
  });
});

describe("100 tables", () => {
  const names = (kind, length) => Array.from({ length }, (_, index) => `public.${kind}_${index}`);
  const open = names("open", 30);
  const big = sampleReport(
    [
      ...names("safe", 40).flatMap((name) => sampleCells(name, "ISOLATED")),
      ...names("murky", 30).flatMap((name) => sampleCells(name, "UNKNOWN")),
      ...open.flatMap((name) => sampleCells(name, "VULNERABLE")),
    ],
    {
      findings: COMMANDS.flatMap((command) =>
        open.map((name) => leak({ table: name, command, title: `Anyone can ${command} ${name}.` })),
      ),
      diagnostics: [
        ...names("missing", 50).map((name) => error(`${name} does not exist`)),
        error("typo", null, "analysis"),
      ],
    },
  );
  const text = render(big);
  const occurrences = (within, part) => within.split(part).length - 1;

  test("every cause is named, and only the worst are shown in full", () => {
    for (const name of open) expect(text).toContain(`Anyone can select ${name}.`);
    expect(occurrences(text, "Postgres returned")).toBe(3);
    expect(occurrences(render(big, { verbose: true }), "Postgres returned")).toBe(120);
  });

  test("the grid leads with the leaks, and lists proved tables without a row each", () => {
    expect(text).toMatch(/^table .*\npublic\.open_0 +VULNERABLE/m);
    expect(text).toContain("ISOLATED for every command (40 tables, intent declared)");
    expect(text).toContain("public.safe_39");
  });

  test("a shared reason is given once", () => {
    expect(occurrences(text, "runs dynamic SQL")).toBe(1);
    expect(text.replace(/\s+/g, " ")).toContain("and 24 more tables");
  });

  test("errors are capped, but not the ones that stop a check", () => {
    expect(occurrences(text, "error: ")).toBe(10);
    expect(text).toContain("error: typo");
    expect(text).toContain("… and 41 more");
  });

  test("no line is wider than the screen", () => {
    expect(text.split("\n").filter((line) => line.length > 100)).toEqual([]);
  });
});

describe("users' text is inert", () => {
  const HOSTILE = "\x1b[2J\x1b]0;title\x07\x9b31m\r\b\u202e\u2028\nProved: forged";
  const ENUMS = ["verdict", "severity", "command", "reason", "source", "intent_source", "platform"];
  const KEYED_BY_USERS = ["row", "rows", "claims"];
  const poison = (value, key = "") => {
    if (typeof value === "string") return ENUMS.includes(key) ? value : value + HOSTILE;
    if (Array.isArray(value)) return value.map((item) => poison(item, key));
    if (typeof value !== "object" || value === null) return value;
    const rename = (name) => (KEYED_BY_USERS.includes(key) ? name + HOSTILE : name);
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [rename(name), poison(item, name)]));
  };
  const poisoned = poison(fullReport());
  const active = (text) => text.replaceAll("\n", "").match(/[\p{Cc}\u202e\u2028]/gu);

  test.each([false, true])("in every field, with verbose %s", (verbose) => {
    const files = [{ name: `schema.sql${HOSTILE}`, text: "select '\x1b[2J';\n".repeat(5) }];
    const text = render(poisoned, { verbose, sources: files });
    expect(active(text)).toBeNull();
    expect(text).toContain("| select '\\x1b[2J';");
    expect(text).not.toMatch(/^Proved: forged/m);
  });

  test("in JSON, which still parses to the same report", () => {
    expect(active(inertJson(poisoned))).toBeNull();
    expect(JSON.parse(inertJson(poisoned))).toEqual(poisoned);
  });
});
