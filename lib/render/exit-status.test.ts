import { expect, test } from "vitest";
import { cell, sampleReport } from "../../test/support/sample-report";
import { exitStatus, FAIL_ON } from "./exit-status";

const incomplete = cell("UNKNOWN", { reason: "incomplete-schema" });
const error = (source) => ({ diagnostics: [{ severity: "error", source, message: "wrong", location: null }] });

// The statuses are for --fail-on vulnerable, unknown and never: first as they are, then with --allow-incomplete.
test.each([
  ["all isolated", sampleReport([cell("ISOLATED")]), "000 000"],
  ["a leak", sampleReport([cell("ISOLATED"), cell("VULNERABLE")]), "110 110"],
  ["a broken command", sampleReport([cell("BROKEN")]), "110 110"],
  ["an unknown", sampleReport([cell("ISOLATED"), cell("UNKNOWN")]), "010 010"],
  ["an incomplete schema", sampleReport([incomplete]), "212 010"],
  ["a leak in an incomplete schema", sampleReport([incomplete, cell("VULNERABLE")]), "112 110"],
  ["no table", sampleReport([]), "222 222"],
  ["a bad intent", sampleReport([cell("VULNERABLE")], error("intent")), "222 222"],
  ["a failed statement that affects no table", sampleReport([cell("ISOLATED")], error("sql")), "000 000"],
])("%s", (_, given, expected) => {
  const statuses = (allowIncomplete) =>
    FAIL_ON.map((failOn) => exitStatus(given, { failOn, allowIncomplete })).join("");
  expect(`${statuses(false)} ${statuses(true)}`).toBe(expected);
});
