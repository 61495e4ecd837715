/**
 * Queries that steer the search and need no replay, such as what a stranger lacks for some access. Their answers are
 * plain data, so the next check can reuse them and a solver worker can pass them on.
 */

import type { Oid, Relation } from "../../schema/catalog/types";
import { budgetOf, type FactMeter, MAX_OVERSIZED } from "../checks/budget";
import { objectOf } from "../checks/cache/dependencies";
import { keysOf, oidsOf, QueryCache } from "../checks/cache/query-cache";
import { solvedAhead } from "../checks/cache/solved-ahead";
import { memoized } from "../checks/memo";
import type { Analysis } from "../checks/types";
import { type EntryPoint, entryKey } from "../routes/entry-points";
import { checkSat, type Satisfiable, type VerificationCondition, workOf } from "../solve";
import { limitCaller, type Prober } from "./stranger";

export interface Probe<C> {
  /** Tells the formula from all others about the same table, steps and role. */
  readonly name: string;
  readonly table: Relation;
  readonly steps: readonly EntryPoint[];
  readonly role: string;
  readonly encode: () => C;
  /** Set where it is one of the queries behind a fact that cells share. */
  readonly meter?: FactMeter;
  /** Collects the relations and routines that the answers depend on. */
  readonly touched?: Set<Oid>;
}

export type ProbeAnswer<T> =
  { readonly kind: "proved" | "ruled-out" | "budget" } | { readonly kind: "satisfiable"; readonly reading: T };

/** What is taken from a model. It must be plain data that names no object by its id. */
export interface Reading<C, T> {
  readonly name: string;
  readonly of: (found: Satisfiable<C>) => T;
}

interface Probed<T> {
  readonly answer: ProbeAnswer<T>;
  readonly touched: readonly string[];
  readonly work: number;
  /** Whether the budget ran out while it was being encoded. */
  readonly isOversized: boolean;
}

const NO_READING: Reading<VerificationCondition, null> = { name: "", of: () => null };

/** Whether `prober` can satisfy the formula. With no prober, whether any caller can. */
export function ask(
  analysis: Analysis,
  probe: Probe<VerificationCondition>,
  prober?: Prober,
): ProbeAnswer<null>["kind"] {
  return askFor(analysis, probe, NO_READING, prober).kind;
}

/** Like `ask`, and also returns what `reading` takes from the model. */
export function askFor<C extends VerificationCondition, T>(
  analysis: Analysis,
  probe: Probe<C>,
  reading: Reading<C, T>,
  prober?: Prober,
): ProbeAnswer<T> {
  const { steps, meter } = probe;
  const last = meter && steps.at(-1);
  const oversized = last && memoized(analysis, `oversized ${analysis.routes.positionOf(last)}`, () => ({ inARow: 0 }));
  if (meter?.isSpent || (oversized?.inARow ?? 0) >= MAX_OVERSIZED) return { kind: "budget" };
  const { answer, touched, work, isOversized } = recalled(analysis, probe, reading, prober);
  meter?.spend(work);
  if (oversized) oversized.inARow = isOversized ? oversized.inARow + 1 : 0;
  if (probe.touched) for (const oid of oidsOf(analysis, touched)) probe.touched.add(oid);
  return answer;
}

function recalled<C extends VerificationCondition, T>(
  analysis: Analysis,
  probe: Probe<C>,
  reading: Reading<C, T>,
  prober: Prober | undefined,
): Probed<T> {
  const { name, table, steps, role } = probe;
  const objects = keysOf(analysis, [table.oid, ...steps.map(objectOf)]);
  const asked = [prober?.own.name, prober?.required, reading.name, budgetOf(analysis).share];
  const key = JSON.stringify(["probe", name, objects, steps.map(entryKey), role, asked]);
  const [cache, ahead] = [QueryCache.of(analysis), solvedAhead(analysis)];
  const cached = cache?.recall<Probed<T>>(key);
  if (cached) return cached;
  const probed = ahead.get<Probed<T>>(key) ?? solved(analysis, probe, reading, prober);
  if (ahead.isWorker) ahead.add(key, probed);
  // A query that was cut short may not have met all that it depends on, but its steps and its table lead there.
  cache?.keep(analysis, key, probed, { table, entries: steps }, true, oidsOf(analysis, probed.touched));
  return probed;
}

function solved<C extends VerificationCondition, T>(
  analysis: Analysis,
  { encode }: Probe<C>,
  reading: Reading<C, T>,
  prober: Prober | undefined,
): Probed<T> {
  const found = prober ? checkSat(() => limitCaller(encode(), prober.own), prober.required) : checkSat(encode);
  const work = workOf(found);
  const answer: ProbeAnswer<T> =
    found.kind === "satisfiable"
      ? { kind: "satisfiable", reading: reading.of(found) }
      : { kind: found.kind === "proved" ? "proved" : found.cause.kind === "budget" ? "budget" : "ruled-out" };
  const touched = keysOf(analysis, found.condition?.context.touched ?? []);
  return { answer, touched, work, isOversized: found.condition === null };
}
