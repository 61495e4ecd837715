import { thousands } from "../../../core/limits";
import type { Diagnostic } from "../../../core/types";
import { CATALOG_QUERY_HINT } from "../../input/forms/notes";
import type { FailedStatement } from "./types";

const MAX_NAMES = 8;

/** A warning that sums up the skipped statements. A single failure with no missing table needs only its own error. */
export function failureSummary(
  failures: readonly FailedStatement[],
  missingTables: readonly string[],
  total: number,
): Diagnostic[] {
  if (failures.length < 2 && missingTables.length === 0) return [];
  const harmful = failures.filter(({ affects }) => affects !== "nothing").length;
  const names = missingTables.slice(0, MAX_NAMES).map((name) => name.replace(/^public\./, ""));
  const more = missingTables.length > MAX_NAMES ? ` and ${missingTables.length - MAX_NAMES} more` : "";
  const sentences = [
    `${thousands(failures.length)} of ${thousands(total)} statements failed and ${failures.length === 1 ? "was" : "were"} skipped.`,
    harmful === 0
      ? "No table that loaded is affected."
      : `${thousands(harmful)} could have changed who reaches a table, and the proofs that rest on those are withheld.`,
    names.length > 0 && `These tables did not load, and were not checked: ${names.join(", ")}${more}.`,
    (harmful > 0 || names.length > 0) &&
      `Changes made in a dashboard are often missing from migrations. ${CATALOG_QUERY_HINT}`,
  ];
  return [{ severity: "warning", source: "sql", message: sentences.filter(Boolean).join(" "), location: null }];
}
