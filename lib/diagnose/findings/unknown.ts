import type { Location } from "../../core/types";
import { intentName } from "../../program/intent/names";
import { routineOf, tableName } from "../../schema/catalog/lookup";
import type { FailedStatement } from "../../schema/database/load";
import type { Inquiry } from "../../verify/checks/inquiry";
import type { Analysis } from "../../verify/checks/types";

function place({ file, line }: Location): string {
  return `${file}:${line}`;
}

export function describeGap({ location, error }: FailedStatement): string {
  return `The statement at ${place(location)} failed (${error.message}), and it might have changed who reaches this table.`;
}

/** Why a route could be neither closed nor attacked. */
export function describeOpen({ schema }: Analysis, { route, detail, doubt }: NonNullable<Inquiry["open"]>): string {
  if (!doubt) return `${detail} The route was ${route}.`;
  const routine = doubt.routine === null ? null : routineOf(schema.catalog, doubt.routine);
  const location = doubt.location ?? routine?.location;
  const where = `${routine ? ` in ${tableName(routine)}()` : ""}${location ? ` at ${place(location)}` : ""}`;
  const offer = routine
    ? ` If what that function does is meant, add \`functions = ${intentName(routine)}\` under [@trusted] in the intent.`
    : "";
  return `The answer depends on ${doubt.what}${where}, which Hedgerow does not model.${offer}`;
}
