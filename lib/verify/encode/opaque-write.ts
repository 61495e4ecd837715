import type { EffectSummary } from "../../program/ir/types";
import { variablesUsed } from "../../program/ir/walk";
import { FALSE } from "../../smt/factory";
import type { AnalyzedSchema, OpaqueConstruct } from "./context";
import type { Execution, ProgramPoint } from "./execution";
import { opaqueValue, summaryTaint } from "./gaps";
import { NOTHING_WRITTEN, type WriteOutcome, type WriteRequest } from "./request";
import { columnOf } from "./rows";
import { lazyTuple, taintOf, valuesOf } from "./value";

/** A function's statement may also read other tables, and update a row on a conflict. */
export function effectsOfWrite(
  { effects }: AnalyzedSchema,
  { statement, relation, command }: WriteRequest,
): EffectSummary {
  return statement ? effects.of(statement) : effects.ofWrite(relation.oid, command);
}

/** A write that is not modelled. It may do what `effects` allows, and may store or return whatever it reads or is given. */
export function opaqueWrite(
  run: Execution,
  { relation, statement }: WriteRequest,
  effects: EffectSummary,
  opaque: OpaqueConstruct,
  { scope, guard }: ProgramPoint,
): WriteOutcome {
  const { context } = run;
  const slots = statement ? [...variablesUsed(statement)] : [];
  // The rows in scope are a rule's OLD and NEW.
  const rows = context.taintSource ? [...scope.rows.values()].flatMap(valuesOf) : [];
  const values = taintOf(context, ...rows, ...slots.flatMap((slot) => scope.variables[slot] ?? []));
  const inputs = context.terms.or(values, ...Object.values(scope.caught ?? {}));
  const taint = context.terms.or(
    summaryTaint(effects, opaque, scope),
    inputs === FALSE ? FALSE : context.terms.and(inputs, context.freeAtom("copies", opaque)),
  );
  run.addOpaqueCall({ guard, effects, opaque, scope });
  run.copies.push({ guard: context.terms.and(guard, taint), into: null, effects });
  const isMany = context.freeAtom("unread write", opaque);
  if (taint === FALSE) return { ...NOTHING_WRITTEN, isMany };
  const row = lazyTuple(relation.columns.length, (index) =>
    opaqueValue(scope, columnOf(relation, index).type, opaque, taint),
  );
  return { ...NOTHING_WRITTEN, hit: isMany, isMany, row };
}
