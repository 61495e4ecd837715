import type { Body } from "../../program/ir/types";
import { visitExprs } from "../../program/ir/walk";
import type { Oid, Routine } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { AnalyzedSchema } from "./context";
import { hasEffects } from "./hoist";
import type { CallOutcome, Scope } from "./scope";
import { familyOf } from "./types";
import { anyValue, argumentTerm, same, taintOf, type Value } from "./value";

/** Past this many expressions, its callees' included, a function isn't inlined until a model relies on its result. */
const MAX_EAGER_SIZE = 120;
const SCALARS: ReadonlySet<string> = new Set(["bool", "text", "number", "uuid", "enum", "time"]);

const sizes = new WeakMap<Body, number>();

function inlinedSize(schema: AnalyzedSchema, body: Body | undefined): number {
  const size = body ? sizes.get(body) : 0;
  if (!body || size !== undefined) return size ?? 0;
  // A function that calls itself has no bound.
  sizes.set(body, Number.POSITIVE_INFINITY);
  let total = 0;
  visitExprs(body.statements, (expr) => {
    const isApps = expr.kind === "call" && schema.catalog.routines.get(expr.routine)?.origin === "app";
    total += 1 + (isApps ? inlinedSize(schema, schema.program.bodies.get(expr.routine)) : 0);
  });
  sizes.set(body, total);
  return total;
}

export function isLarge(schema: AnalyzedSchema, body: Body | undefined): boolean {
  return inlinedSize(schema, body) > MAX_EAGER_SIZE;
}

/** Whether to inline a call lazily: the function is large, writes nothing, and returns one scalar. */
export function isDeferrable(routine: Routine, type: Oid, { context, expanding }: Scope): boolean {
  const { schema } = context;
  // The caller's own call is sure to be needed.
  if (expanding.length === 0 || routine.returnsSet || !SCALARS.has(familyOf(schema.catalog, type))) return false;
  return isLarge(schema, schema.program.bodies.get(routine.oid)) && !hasEffects(schema.effects.ofRoutine(routine.oid));
}

/** The result is unconstrained until a model relies on it, and exact from then on. */
export function deferredCall(
  { context }: Scope,
  routine: Routine,
  args: readonly Value[],
  type: Oid,
  call: () => CallOutcome,
): CallOutcome {
  const { terms } = context;
  const unknown = anyValue(context, routine.name, type);
  const isFollowed = context.taintSource !== null && unknown.term.sort !== BOOL;
  const value = { ...unknown, taint: isFollowed ? terms.fresh("tainted", BOOL) : FALSE };
  const raises = terms.fresh("raises", BOOL);
  const isResult = context.deferred(routine.name, () => {
    const result = call();
    return terms.and(
      same(context, value, result.value),
      terms.iff(raises, result.raises),
      isFollowed ? terms.iff(value.taint, taintOf(context, result.value)) : TRUE,
    );
  });
  const inputs = args.reduce(
    (all: Term, arg) => terms.apply("arguments", [all, argumentTerm(context, arg)], all.sort),
    terms.variable("arguments", terms.sort("arguments")),
  );
  for (const term of [value.term, value.isNull, raises, ...(isFollowed ? [value.taint] : [])]) {
    context.fact(term, "result", () => isResult);
    context.derive(term, inputs);
  }
  return { value, rows: (test) => test(value), raises };
}
