import type { Location, UnknownReason } from "../../core/types";
import { unreachable } from "../../core/unreachable";
import { intentName } from "../../program/intent/names";
import { DOES_NOT_COMPILE } from "../../program/ir/frame";
import { routineOf, tableName } from "../../schema/catalog/lookup";
import type { FailedStatement } from "../../schema/database/load";
import type { OpenPath } from "../../verify/checks/cell-verifier";
import type { SchemaGap } from "../../verify/checks/incomplete";
import type { Analysis, Cell, OpenCause } from "../../verify/checks/types";
import type { OpaqueConstruct } from "../../verify/encode/context";
import type { ReplayFailure } from "../../verify/replay/failure";
import { describePath } from "./paths";

export const REASON_OF_CAUSE: Readonly<Record<OpenCause["kind"], UnknownReason>> = {
  budget: "budget",
  "cell-timeout": "budget",
  "replay-timeout": "budget",
  opaque: "unsupported",
  "internal-error": "unsupported",
  unconfirmed: "unconfirmed",
  "escalated-cascade": "unconfirmed",
};

export function place({ file, line }: Location): string {
  return `${file}:${line}`;
}

export function describeGap(analysis: Analysis, gap: SchemaGap): string {
  if (gap.kind === "failure") return describeFailure(gap.failure);
  const { where, offer } = placeOf(analysis, gap.opaque);
  return `Callers may run ${gap.opaque.what}${where}, which might change who reaches this table.${offer}`;
}

export function describeFailure({ kind, location, error }: FailedStatement): string {
  if (kind === "omission") return `${error.message} See ${place(location)}.`;
  return `The statement at ${place(location)} failed (${error.message}), and it might have changed who reaches this table.`;
}

/** Why a route could be neither closed nor attacked. */
export function describeOpen(analysis: Analysis, { table, command }: Cell, { path, cause }: OpenPath): string {
  if (cause.kind !== "opaque") {
    const route = path ? describePath(path) : `${command.toUpperCase()} on ${tableName(table)}`;
    return `${describeCause(cause)} The route was ${route}.`;
  }
  if (cause.opaque.explanation) return cause.opaque.explanation;
  const { where, offer } = placeOf(analysis, cause.opaque);
  if (cause.opaque.what.startsWith(DOES_NOT_COMPILE))
    return `The answer depends on ${cause.opaque.what}${where}. It fails whenever it runs, unless your database has more than this SQL creates. Mend it, or check the live catalog.`;
  return `The answer depends on ${cause.opaque.what}${where}, which Hedgerow does not model.${offer}`;
}

/** Where an opaque construct is, and how to accept the function that has it. */
function placeOf({ schema }: Analysis, opaque: OpaqueConstruct): { where: string; offer: string } {
  const routine = opaque.routine === null ? null : routineOf(schema.catalog, opaque.routine);
  const location = opaque.location ?? routine?.location;
  const where = `${routine ? ` in ${tableName(routine)}()` : ""}${location ? ` at ${place(location)}` : ""}`;
  const offer = routine
    ? ` If what that function does is meant, add \`functions = ${intentName(routine)}\` under [@trusted] in the intent.`
    : "";
  return { where, offer };
}

/** A sentence, or for an opaque construct its name. */
export function describeCause(cause: OpenCause): string {
  switch (cause.kind) {
    case "budget":
      return "The search ran out of steps before it found a proof or an attack.";
    case "cell-timeout":
      return "The check did not finish in time.";
    case "replay-timeout":
      return "Postgres did not finish a replay of it.";
    case "opaque":
      return cause.opaque.what;
    case "internal-error":
      return `Hedgerow failed while checking ${tableName(cause.table)} ${cause.command}: ${cause.message}`;
    case "unconfirmed":
      return cause.failure
        ? `The solver found a possible attack that Postgres did not confirm (${describeReplayFailure(cause.failure)}).`
        : "The solver found a possible attack, but no values that Postgres would accept for it.";
    case "escalated-cascade":
      return `A caller may gain the right to ${cause.command} rows of ${tableName(cause.table)}, and a foreign key would pass that on to this table.`;
    default:
      return unreachable(cause);
  }
}

/** A clause, for the middle of a sentence. */
export function describeReplayFailure(failure: ReplayFailure): string {
  switch (failure.kind) {
    case "error":
      return failure.message;
    case "no-answer":
      return "Postgres gave no answer";
    case "input-irrelevant":
      return "the trigger does the same whatever the caller sends";
    case "no-difference":
      return "it works on both schemas";
    case "no-test":
      return "it makes no test";
    default:
      return unreachable(failure);
  }
}
