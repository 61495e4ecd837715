/** Reads and writes the outcomes of queries in the query cache. */

import type { Oid } from "../../../schema/catalog/types";
import { entryKey } from "../../routes/entry-points";
import { budgetOf } from "../budget";
import type { QueryIdentity, QueryOptions } from "../query-options";
import type { Analysis, Cell, CheckOutcome } from "../types";
import { objectOf } from "./dependencies";
import { keysOf, oidsOf, QueryCache } from "./query-cache";

/** How an outcome was reached. */
export interface QueryWork {
  /** Null for a query that is not cached. */
  readonly key: string | null;
  readonly budgetShare: number;
  readonly touched: Set<Oid>;
  hasReplayed: boolean;
  cost: number;
}

interface Answer {
  /** Null for a formula that has a model. */
  readonly outcome: CheckOutcome | null;
  readonly touched: readonly string[];
  readonly budgetShare: number;
  readonly hasReplayed: boolean;
  readonly cost: number;
  readonly required: string;
}

export const LOCKOUT = "lockout";

/** Whether a verdict may rest on this outcome, and so on the objects that its query went through. */
export function closesRoute(outcome: CheckOutcome | null): boolean {
  return outcome?.kind === "proved" || outcome?.kind === "ruled-out";
}

function keyOf(analysis: Analysis, { cell, entries, role, kind }: QueryIdentity): string {
  const objects = keysOf(analysis, [cell.table.oid, ...entries.map(objectOf)]);
  return JSON.stringify([kind, cell.command, role, objects, entries.map(entryKey), ruleKey(cell)]);
}

/** An inferred rule is widened from one query to the next, so it is part of what identifies a query. */
export function ruleKey({ command, intent: { rules, visible } }: Cell): string[] {
  return [rules[command].sql, ...visible.map(({ columns, to }) => `${columns.join()} ${to.sql}`)];
}

export function startWork(analysis: Analysis, { priority = "direct", identity }: QueryOptions): QueryWork {
  const budget = budgetOf(analysis);
  const budgetShare = budget.building(priority, () => budget.share);
  return {
    key: identity ? keyOf(analysis, identity) : null,
    budgetShare,
    touched: new Set(),
    hasReplayed: false,
    cost: 0,
  };
}

export function cachedOutcome(
  analysis: Analysis,
  queryOptions: QueryOptions,
  { key, budgetShare }: QueryWork,
): Pick<Answer, "outcome"> | undefined {
  const { identity, required = [] } = queryOptions;
  const cache = QueryCache.of(analysis);
  const answer = key === null ? undefined : cache?.recall<Answer>(key);
  if (!answer || !cache || !identity) return undefined;
  const { outcome } = answer;
  const isProof = outcome?.kind === "proved";
  // An answer that a smaller budget sufficed for holds under a larger one.
  const fitsBudget = outcome?.kind === "open" ? budgetShare === answer.budgetShare : budgetShare >= answer.budgetShare;
  if (outcome?.kind === "open" && outcome.cause.kind === "budget" && !fitsBudget) return undefined;
  // A replay moves sequences, which a later witness may show.
  const isRepeatable = fitsBudget && (identity.kind === LOCKOUT || !answer.hasReplayed);
  if ((cache.isExact && !isRepeatable) || (!isProof && answer.required !== required.join())) return undefined;
  // An inexact cache serves fixes, whose later tries should spend their budget on what has changed.
  if (cache.isExact) queryOptions.onCost?.(answer.cost);
  if (closesRoute(outcome)) for (const oid of oidsOf(analysis, answer.touched)) queryOptions.touched.add(oid);
  if (cache.isExact || outcome?.kind !== "open" || outcome.cause.kind !== "opaque") return answer;
  // The routine's id is that of another load.
  const opaque = { ...outcome.cause.opaque, routine: null };
  return { outcome: { kind: "open", cause: { kind: "opaque", opaque } } };
}

/** A counterexample is always found afresh, since it names the objects of one load. */
export function cacheOutcome(
  analysis: Analysis,
  queryOptions: QueryOptions,
  work: QueryWork,
  outcome: CheckOutcome | null,
): void {
  const { identity, required = [] } = queryOptions;
  const cache = QueryCache.of(analysis);
  if (!identity || !cache || work.key === null) return;
  if (outcome?.kind === "violated" && identity.kind !== LOCKOUT) return;
  const answer: Answer = {
    budgetShare: work.budgetShare,
    hasReplayed: work.hasReplayed,
    cost: work.cost,
    outcome,
    touched: keysOf(analysis, work.touched),
    required: required.join(),
  };
  const topic = { table: identity.cell.table, entries: identity.entries };
  const isProof = outcome?.kind === "proved" || cache.isExact;
  const hasLocation = outcome?.kind === "violated" || (outcome?.kind === "open" && outcome.cause.kind !== "budget");
  cache.keep(analysis, work.key, answer, topic, isProof, [...work.touched], hasLocation);
}
