import type { Oid, Routine } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { Expansion } from "./expansion";
import { actorIn, expansionOfCall } from "./expansion";
import { hasEffects } from "./hoist";
import type { CallOutcome, Scope } from "./scope";
import { familyOf } from "./types";
import { anyValue, argumentTerm, same, taintOf, type Value } from "./value";

/** Past this many expressions, with all that it runs into, code isn't inlined until a model relies on its result. */
const MAX_EAGER_SIZE = 120;
const SCALARS: ReadonlySet<string> = new Set(["bool", "text", "number", "uuid", "enum", "time"]);

export function isLarge({ size }: Expansion): boolean {
  return size > MAX_EAGER_SIZE;
}

/** Whether to inline a call lazily: the function is large, writes nothing, and returns one scalar. */
export function isDeferrable(routine: Routine, type: Oid, scope: Scope): boolean {
  const { context, expanding } = scope;
  const { schema } = context;
  // The caller's own call is sure to be needed.
  if (expanding.length === 0 || routine.returnsSet || !SCALARS.has(familyOf(schema.catalog, type))) return false;
  return (
    isLarge(expansionOfCall(schema, routine, actorIn(scope))) && !hasEffects(schema.effects.ofRoutine(routine.oid))
  );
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
  if (isFollowed && context.taintSource?.inputTaint)
    context.derive(value.taint, () => [taintOf(context, call().value)]);
  return { value, rows: (test) => test(value), raises };
}
