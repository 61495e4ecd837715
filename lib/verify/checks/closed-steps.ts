import { policiesFor, rlsApplies } from "../../schema/catalog/privileges";
import type { EntryPoint } from "../routes/entry-points";
import { failureOf } from "./broken";
import type { Analysis } from "./types";

/** Why a statement on a table reaches no row whatever the data, if that can be seen without the solver. */
export async function whyClosed(
  analysis: Analysis,
  entry: EntryPoint,
  role: string,
): Promise<"no-policy" | "always-fails" | null> {
  if (entry.kind !== "statement" || entry.relation.view) return null;
  const { catalog } = analysis.schema;
  const { relation, command } = entry;
  const hasNoPolicy =
    rlsApplies(catalog, role, relation) &&
    !policiesFor(catalog, role, relation, command).some(({ policy }) => policy.permissive);
  // A BEFORE trigger runs before an insert is refused, and a statement's trigger runs with no rows.
  const hasCode =
    relation.triggers.some(({ perRow, timing }) => !perRow || (timing === "before" && command === "insert")) ||
    relation.rules.length > 0 ||
    relation.children.length > 0;
  if (hasNoPolicy && !hasCode) return "no-policy";
  return (await failureOf(analysis, relation, command, role)) ? "always-fails" : null;
}
