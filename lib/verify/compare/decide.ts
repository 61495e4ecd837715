import { tableName } from "../../schema/catalog/lookup";
import type { Term } from "../../smt/types";
import type { SoftKind } from "../encode/context";
import { asksSessionUser, hasToken } from "../encode/session";
import type { Concretizer } from "../replay/concretizer";
import { rejectOnError } from "../replay/failure";
import { type Confirmation, checkSat, solve, type UnknownCause, type VerificationCondition } from "../solve";
import { COVERED, type ComparisonCause, type Decision } from "./decision";
import type { SchemaPair } from "./pair";
import type { ProductEncoding } from "./product-encoding";

/** True only if the formula is proved unsatisfiable. */
export function isImpossible(product: ProductEncoding, build: (product: ProductEncoding) => Term): boolean {
  return checkSat(() => ({ context: product, formula: build(product) })).kind === "proved" && !misorders(product);
}

/**
 * Solves a condition on both schemas. `replay` runs a candidate on each of them. Only candidates that meet the
 * `required` soft constraints count.
 */
export async function decide<C extends VerificationCondition & { readonly context: ProductEncoding }, T>(
  pair: SchemaPair,
  build: () => C,
  replay: (condition: C, values: Concretizer) => Promise<Confirmation<T>>,
  required: readonly SoftKind[] = [],
): Promise<Decision<T>> {
  // A replay logs in as the owner, so code that reads `session_user` may behave differently than it would for a caller.
  const solution = await solve<C, T>(
    pair.subject.db,
    build,
    async (condition, { values, opaque }) =>
      opaque && asksSessionUser(condition.context)
        ? { kind: "unreplayable", opaque }
        : replay(condition, values).catch(rejectOnError),
    {
      isReplayable: ({ context }) => !asksSessionUser(context) || hasToken(context),
      required,
      explainBy: required.length > 0 ? "last-model" : "first-model",
    },
  );
  if (solution.kind === "confirmed") return { kind: "exceeds", example: solution.counterexample };
  if (solution.kind === "unknown")
    return solution.cause.kind === "ruled-out" ? COVERED : { kind: "open", cause: causeOf(pair, solution.cause) };
  return misorders(solution.condition.context) ? { kind: "open", cause: { kind: "reordered-enum" } } : COVERED;
}

/** Whether the query used an enum whose order in the other schema differs from its order in the encoding. */
function misorders(product: ProductEncoding): boolean {
  const types = [...product.catalog.types.values()];
  return types.some(
    ({ oid, sql, shape }) =>
      shape.kind === "enum" && product.pair.isReordered(oid) && product.peek(`type of ${sql}`) !== undefined,
  );
}

function causeOf(pair: SchemaPair, cause: Exclude<UnknownCause, { kind: "ruled-out" }>): ComparisonCause {
  if (cause.kind !== "opaque") return cause;
  const { what, location, routine: oid } = cause.opaque;
  const [routine] = [pair.subject, pair.other].flatMap(({ schema }) => schema.catalog.routines.get(oid ?? -1) ?? []);
  return { kind: "opaque", what, location, routine: routine ? tableName(routine) : null };
}
