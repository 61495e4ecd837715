import type { Finding } from "../../core/types";
import { code } from "../../core/words";
import { didYouMean } from "../../program/intent/errors";
import { nameOf } from "../../schema/catalog/display-names";
import { tableName } from "../../schema/catalog/lookup";
import type { LoadedSchema } from "../../schema/database/load";
import { notice } from "./notice";

/** Policies that Postgres rejected because they name a column that isn't there. */
export function missingColumns({ catalog, failures }: LoadedSchema): Finding[] {
  return failures.flatMap(({ policy, location }): Finding[] => {
    if (!policy?.missingColumn) return [];
    const table = policy.table === null ? undefined : catalog.relations.get(policy.table);
    const isAltered = policy.command === null;
    // A later migration may have made the policy after all.
    if (!isAltered && table?.policies.some(({ name }) => name === policy.name)) return [];
    const columns = table?.columns.map(({ name }) => name) ?? [];
    const hint = columns.includes(policy.missingColumn) ? "" : didYouMean(policy.missingColumn, columns);
    const outcome = isAltered ? "the policy stays as it was" : "the policy was never created";
    return [
      notice("unknown-column", {
        severity: "medium",
        table: table ? tableName(table) : null,
        command: policy.command === "all" ? null : policy.command,
        title: `The policy "${policy.name}"${table ? ` on ${nameOf(table)}` : ""} uses the column ${policy.missingColumn}, which doesn't exist`,
        detail: `There is no column ${code(policy.missingColumn)} when this statement runs, so Postgres rejects it and ${outcome}.${hint}`,
        policy: policy.name,
        location,
      }),
    ];
  });
}
