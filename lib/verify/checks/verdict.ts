import { rlsApplies } from "../../schema/catalog/privileges";
import type { AnalyzedSchema } from "../encode/context";
import { type EntryPoint, isDirect } from "../routes/entry-points";
import { mayBeMeant } from "./plainly-meant";
import type { Cell, Counterexample } from "./types";

/** Whether it is a statement on the table, or on a partition of it, that row-level security doesn't bind. */
function bypassesRls(schema: AnalyzedSchema, { table, command }: Cell, entry: EntryPoint, role: string): boolean {
  return (
    entry.kind === "statement" &&
    isDirect(schema, entry, table, command) &&
    !rlsApplies(schema.catalog, role, entry.relation)
  );
}

/**
 * Whether a replayed attack is a fault, or only a question for the app's owner. Against a declared rule it is a fault
 * unless it needs a secret. Against an inferred one it must be something that no design wants.
 */
export function isFault(schema: AnalyzedSchema, counterexample: Counterexample): boolean {
  const { cell, entry, relaxed, violation, escalation } = counterexample;
  const { table, command, intent } = cell;
  if (relaxed.has("no-secret")) return false;
  // A column is only guessed to be locked where no line says so.
  if (violation.kind === "protected") return violation.protection.location !== null;
  if (intent.rules[command].source === "declared") return true;
  if (!escalation && bypassesRls(schema, cell, entry, counterexample.role)) return true;
  if (relaxed.has("stranger")) return false;
  if (escalation?.grantsPower) return true;
  if (relaxed.has("unchosen") && counterexample.chosenClaims.length > 0) return true;

  const { ownership } = intent;
  if (!ownership?.plain || relaxed.has("victim")) return false;
  if (escalation) {
    const isSelfGranted = escalation.entry.kind === "statement" && escalation.entry.relation === escalation.table;
    return isSelfGranted && escalation.table?.oid === ownership.through && ownership.identity === "member";
  }
  if (command === "select") return counterexample.policy?.command === "all";
  // A trigger that touches another's row, such as a counter, is usually meant.
  if (counterexample.cause === "trigger" || mayBeMeant(schema, counterexample)) return false;
  if (violation.kind !== "stored") return true;
  // Anyone may found a tenant of their own, and many apps let anyone add to a parent row.
  const isOwnKey =
    table.uniqueKeys[0]?.columns.every((column) => column !== null && ownership.columns.includes(column)) ?? false;
  return ownership.identity === "uid" || (ownership.identity !== "parent" && !isOwnKey);
}

/** Whether any attack by this step could be a fault, once a question has already been found. */
export function mayBeFault(schema: AnalyzedSchema, cell: Cell, entry: EntryPoint): boolean {
  const { command, intent, table } = cell;
  if (
    intent.rules[command].source === "declared" ||
    intent.protections.length > 0 ||
    isDirect(schema, entry, table, command)
  )
    return true;
  return (
    command !== "select" &&
    intent.ownership?.plain === true &&
    (entry.kind === "call" || (entry.kind === "statement" && entry.relation.view !== null))
  );
}
