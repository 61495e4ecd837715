/**
 * The fallback for a step that is too large to encode. Its guards stay exact, and a write of a function, trigger or
 * cascade may do all that its effect summary allows. That is enough to show that a caller is turned away.
 */
import { must } from "../../core/unreachable";
import { anyRowEffects } from "./any-effects";
import type { Execution, ProgramPoint } from "./execution";
import { opaqueConstructOf } from "./gaps";
import { effectsOfWrite, opaqueWrite } from "./opaque-write";
import type { WriteOutcome, WriteRequest } from "./request";
import type { Scope } from "./scope";
import { writesOf } from "./state";

export const TOO_LARGE = "code that is too large to follow";

/** By how deeply a write is nested: the fraction of the budget after which it is coarse. The caller's own never is. */
const SPENT_BEFORE_COARSE = [Number.POSITIVE_INFINITY, 0.6, 0.3, 0.15];

export function isCoarse({ follows }: WriteRequest, { context, triggerDepth, expanding }: Scope): boolean {
  let depth = triggerDepth;
  for (let cause = follows; cause; cause = cause.follows ?? undefined) depth++;
  if (depth === 0 && expanding.some((oid) => context.catalog.routines.has(oid))) depth = 1;
  return context.spent > must(SPENT_BEFORE_COARSE[Math.min(depth, SPENT_BEFORE_COARSE.length - 1)]);
}

export function coarseWrite(run: Execution, request: WriteRequest, point: ProgramPoint): WriteOutcome {
  const { context } = run;
  const { terms, schema } = context;
  const { follows } = request;
  const { scope } = point;
  (context.attacker ?? context).hasCoarseWrites = true;
  const opaque = opaqueConstructOf({ what: TOO_LARGE, location: null }, scope);
  const effects = effectsOfWrite(schema, request);
  const own = follows ? "cascade" : scope.triggerDepth > 0 ? "trigger" : "statement";
  // Queries that look for a row effect must find one for whatever the exact write might have done.
  for (const table of context.watched.tables)
    for (const cause of new Set([own, "trigger", "cascade"] as const)) {
      if (!writesOf(effects, table)) continue;
      const guard = terms.and(point.guard, context.freeAtom("coarse write", opaque));
      run.rowEffects.push(...anyRowEffects({ guard, effects, opaque, scope }, table, cause, true));
    }
  return opaqueWrite(run, request, effects, opaque, point);
}
