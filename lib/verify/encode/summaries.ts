/**
 * Large code that can't bear on a query is replaced by its effect summary. Its writes are havocked, and its result is
 * unconstrained until a model relies on it, and exact from then on.
 */

import { getOrCreate } from "../../core/collections";
import type { EffectSummary, Statement } from "../../program/ir/types";
import { containsStatement } from "../../program/ir/walk";
import type { Oid } from "../../schema/catalog/types";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext, OpaqueConstruct } from "./context";
import { Execution } from "./execution";
import { hasEffects } from "./hoist";
import { havoc } from "./state";
import type { Value } from "./value";
import { anyValue, same, taintOf, termsOf } from "./value";

const guards = new WeakMap<readonly Statement[], boolean>();

/** Whether a query can do without the rows that code writes, and without following the taint source through it. */
export function isIrrelevant(run: Execution, effects: EffectSummary, inputs: () => readonly Value[]): boolean {
  const { context, state } = run;
  const { watched, taintSource } = context;
  const { reads, writes } = effects;
  if (effects.anything || effects.setsSession) return false;
  if (watched.isMetBy(context.schema.effects, effects)) return false;
  if (!taintSource) return true;
  // A tainted value is in the source, in a row or a setting that was written since, or in what the code is passed.
  const written = state.changes.flatMap((change) => (change.kind === "unknown" ? [] : change.table.oid));
  const holders = [taintSource.table.oid, ...context.tablesWithCopies, ...written];
  return (
    !holders.some((oid) => reads.has(oid) || writes.has(oid)) &&
    effects.settings.size === 0 &&
    taintOf(context, ...state.settings.values(), ...inputs()) === FALSE
  );
}

/**
 * Havocs what the code may write. Returns an execution in which to run it later, from the state that it would have met.
 * The writes count as made `within` these routines, whose rights they have.
 */
export function summarise(
  run: Execution,
  effects: EffectSummary,
  opaque: OpaqueConstruct,
  guard: Term,
  within: readonly Oid[],
): () => Execution {
  const { context, state } = run;
  if (hasEffects(effects))
    run.state = havoc(
      context,
      state,
      context.terms.and(guard, context.freeAtom("summarised writes", opaque)),
      effects,
      within,
    );
  return () => new Execution(context, state);
}

/** An atom for the summarised code's ending in an error. Code with no RAISE is no guard, and fails only by accident. */
export function deferredError(context: EncodingContext, statements: readonly Statement[], exact: () => Term): Term {
  const { effects, program } = context.schema;
  const isGuard = getOrCreate(guards, statements, () =>
    [statements, ...[...effects.of(statements).calls].map((oid) => program.bodies.get(oid)?.statements ?? [])].some(
      (code) => containsStatement(code, "raise"),
    ),
  );
  return isGuard ? context.deferred("raises", exact) : context.postponed("fails", exact);
}

/** A value that is defined as `exact()` once a model relies on it. */
export function deferredValue(context: EncodingContext, type: Oid, exact: () => Value): Value {
  const value = anyValue(context, "summarised", type);
  const isExact = context.deferred("summarised value", () => same(context, value, exact()));
  for (const term of [value.term, value.isNull]) {
    context.fact(term, "result", () => isExact);
    context.derive(term, () => termsOf(exact()));
  }
  return value;
}
