import { tableName } from "../../schema/catalog/lookup";
import type { Term } from "../../smt/types";
import { asksSessionUser, hasToken } from "../encode/session";
import { rejectOnError } from "../replay/failure";
import type { Values } from "../replay/values";
import { type Confirmation, checkSat, solve, type UnknownCause, type VerificationCondition } from "../solve";
import { COVERED, type ComparisonCause, type Decision } from "./decision";
import type { Joint } from "./joint";
import type { Pair } from "./pair";

/** True only if it is proved. */
export function isImpossible(joint: Joint, build: (joint: Joint) => Term): boolean {
  return checkSat(() => ({ world: joint, formula: build(joint) })).kind === "proved" && !misorders(joint);
}

/** Solves a condition on both schemas. `replay` runs a candidate on each of them. */
export async function decide<C extends VerificationCondition & { readonly world: Joint }, T>(
  pair: Pair,
  build: () => C,
  replay: (condition: C, values: Values) => Promise<Confirmation<T>>,
): Promise<Decision<T>> {
  // A replay is logged in as the owner, so code that asks who logged in may act otherwise than for a caller.
  const solution = await solve<C, T>(
    pair.subject.db,
    build,
    async (condition, { values, doubt }) =>
      doubt && asksSessionUser(condition.world)
        ? { kind: "unreplayable", doubt }
        : replay(condition, values).catch(rejectOnError),
    { isReplayable: ({ world }) => !asksSessionUser(world) || hasToken(world), explainBy: "first-model" },
  );
  if (solution.kind === "confirmed") return { kind: "exceeds", example: solution.counterexample };
  if (solution.kind === "unknown") return { kind: "open", cause: causeOf(pair, solution.cause) };
  return misorders(solution.condition.world) ? { kind: "open", cause: { kind: "reordered-enum" } } : COVERED;
}

/** Whether the question used an enum that the other schema orders otherwise than its encoding does. */
function misorders(joint: Joint): boolean {
  const types = [...joint.catalog.types.values()];
  return types.some(
    ({ oid, sql, shape }) =>
      shape.kind === "enum" && joint.pair.isReordered(oid) && joint.peek(`type of ${sql}`) !== undefined,
  );
}

function causeOf(pair: Pair, cause: UnknownCause): ComparisonCause {
  if (cause.kind === "ruled-out") return { kind: "unconfirmed", failure: null };
  if (cause.kind !== "opaque") return cause;
  const { what, location, routine: oid } = cause.doubt;
  const [routine] = [pair.subject, pair.other].flatMap(({ schema }) => schema.catalog.routines.get(oid ?? -1) ?? []);
  return { kind: "opaque", what, location, routine: routine ? tableName(routine) : null };
}
