/** Which earlier outcome may stand in for asking a question again. */

import type { Oid } from "../../schema/catalog/types";
import { entryKey } from "../routes/entries";
import type { Asking, Identity } from "./asking";
import { effortOf } from "./effort";
import { keysOf, oidsOf, Precedents } from "./precedents";
import type { Analysis, Outcome } from "./types";
import { objectOf } from "./uses";
import { isFault } from "./verdict";

/** How an outcome was reached. */
export interface Work {
  readonly allowance: number;
  readonly touched: Set<Oid>;
  hasReplayed: boolean;
}

interface Answer {
  /** Null for a formula that has a model. */
  readonly outcome: Outcome | null;
  readonly touched: readonly string[];
  readonly allowance: number;
  readonly hasReplayed: boolean;
  readonly insisted: string;
}

export const LOCKOUT = "lockout";

function keyOf(analysis: Analysis, { cell, entries, role, kind }: Identity): string {
  const objects = keysOf(analysis, [cell.table.oid, ...entries.map(objectOf)]);
  return JSON.stringify([kind, cell.command, role, objects, entries.map(entryKey)]);
}

export function startWork(analysis: Analysis, { isAside = false }: Asking): Work {
  const effort = effortOf(analysis);
  return { allowance: effort.building(isAside, () => effort.allowance), touched: new Set(), hasReplayed: false };
}

export function recall(analysis: Analysis, asking: Asking, { allowance }: Work): Pick<Answer, "outcome"> | undefined {
  const { identity, insisted = [] } = asking;
  const precedents = Precedents.of(analysis);
  const answer = identity && precedents?.recall<Answer>(keyOf(analysis, identity));
  if (!answer || !precedents) return undefined;
  const { outcome } = answer;
  const isProof = outcome?.kind === "proved";
  // A replay moves sequences, which a later witness may show, and a question that is outgrown costs the next ones.
  const isRepeatable =
    allowance === answer.allowance &&
    (identity.kind === LOCKOUT || !answer.hasReplayed) &&
    !(outcome?.kind === "open" && outcome.cause.kind === "budget");
  if ((precedents.isExact && !isRepeatable) || (!isProof && answer.insisted !== insisted.join())) return undefined;
  if (isProof) for (const oid of oidsOf(analysis, answer.touched)) asking.touched.add(oid);
  if (precedents.isExact || outcome?.kind !== "open" || outcome.cause.kind !== "opaque") return answer;
  // The routine's id is that of another load.
  const doubt = { ...outcome.cause.doubt, routine: null };
  return { outcome: { kind: "open", cause: { kind: "opaque", doubt } } };
}

/** A fault is always found afresh, since its remedy is worked out from the objects that it names. */
export function keep(analysis: Analysis, asking: Asking, work: Work, outcome: Outcome | null): void {
  const { identity, insisted = [] } = asking;
  const precedents = Precedents.of(analysis);
  if (!identity || !precedents) return;
  const isBreach = outcome?.kind === "breached" && identity.kind !== LOCKOUT;
  if (isBreach && isFault(analysis.schema, outcome.breach)) return;
  const answer: Answer = {
    ...work,
    outcome: isBreach ? { ...outcome, isOnlyQuestion: true } : outcome,
    touched: keysOf(analysis, work.touched),
    insisted: insisted.join(),
  };
  const topic = { table: identity.cell.table, entries: identity.entries };
  const isProof = outcome?.kind === "proved" || precedents.isExact;
  precedents.keep(analysis, keyOf(analysis, identity), answer, topic, isProof, [...work.touched]);
}
