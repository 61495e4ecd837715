import { expect, test } from "vitest";
import { cell, report } from "../../test/support/sample-report";
import { exitStatus, FAIL_ON } from "./exit-status";

const incomplete = cell("UNKNOWN", { reason: "incomplete-schema" });
const error = (source) => ({ diagnostics: [{ severity: "error", source, message: "wrong", location: null }] });

// The statuses are for --fail-on vulnerable, unknown and never: first as they are, then with --allow-incomplete.
test.each([
  ["all isolated", report([cell("ISOLATED")]), "000 000"],
  ["a leak", report([cell("ISOLATED"), cell("VULNERABLE")]), "110 110"],
  ["a broken command", report([cell("BROKEN")]), "110 110"],
  ["an unknown", report([cell("ISOLATED"), cell("UNKNOWN")]), "010 010"],
  ["an incomplete schema", report([incomplete]), "212 010"],
  ["a leak in an incomplete schema", report([incomplete, cell("VULNERABLE")]), "112 110"],
  ["no table", report([]), "222 222"],
  ["a bad intent", report([cell("VULNERABLE")], error("intent")), "222 222"],
  ["a failed statement that affects no table", report([cell("ISOLATED")], error("sql")), "000 000"],
])("%s", (_, given, expected) => {
  const statuses = (allowIncomplete) =>
    FAIL_ON.map((failOn) => exitStatus(given, { failOn, allowIncomplete })).join("");
  expect(`${statuses(false)} ${statuses(true)}`).toBe(expected);
});
