/** The steps that come before the one that reaches a row. */

import { getOrCreate } from "../../core/collections";
import type { Condition } from "../../program/intent/types";
import { isUnbounded } from "../../program/ir/effect-summary";
import { type EffectSummary, OLD, ROW } from "../../program/ir/types";
import { columnsUsed, WHOLE_ROW } from "../../program/ir/walk";
import { relationOf, tableName } from "../../schema/catalog/lookup";
import type { Oid, Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import { tablesBehindPolicies } from "../encode/gained-access";
import type { SymbolicRow } from "../encode/rows";
import { storedTable } from "../encode/rows";
import type { State } from "../encode/state";
import { INITIAL, rowsIn } from "../encode/state";
import { changesClaims, tokenIssuerOf } from "../encode/token-issuer";
import { refreshed } from "../encode/token-refresh";
import { same } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import { isDirect } from "../routes/entry-points";
import type { SymbolicStep } from "../routes/step";
import { encodeStep } from "../routes/step";
import { stateAfter } from "./reading";
import type { Analysis, Counterexample } from "./types";

const consulted = new WeakMap<EffectSummary, ReadonlySet<Oid>>();

/** Steps that a caller takes in order, each in a request of its own. */
export interface Chain {
  readonly steps: readonly EntryPoint[];
  /** The position of the step that is at fault for the access gained. Null if the steps only prepare. */
  readonly blamed: number | null;
  /** The tables in which the blamed step gains it, where the rule of the cell doesn't show that. */
  readonly gainedIn?: ReadonlySet<Oid>;
  /** The privilege that the blamed step gains, if it gains one. */
  readonly privilege?: { readonly sql: string; readonly isPowerful: boolean };
  /** Set if a second account takes part: its role, and the positions of its writes. By default it makes the first. */
  readonly otherRole?: string;
  readonly otherWrites?: readonly number[];
  /** Set if the other user is no attacker, and their write only happens to fire a trigger. */
  readonly isUnwitting?: true;
  /** The position of the write that turns the rule TRUE, if further writes follow it. */
  readonly turnedBy?: number;
  /** Set if the first step forges a row that makes the later writes look permitted by the intent, or trusted. */
  readonly forges?: "exemption" | "trust";
  /** Set if a value that an account's trigger stores counts even when it doesn't depend on the caller's input. */
  readonly needsNoInput?: true;
}

export const NO_SETUP: Chain = { steps: [], blamed: null };
/** Makes a sign-up count as an escalation, whatever metadata it is sent. */
export const ANY_METADATA: Chain = { ...NO_SETUP, needsNoInput: true };

/** The positions of a second account's writes. The write that follows the chain's own steps may be one of them. */
export function otherWritesOf({
  otherRole,
  otherWrites = [0],
}: Pick<Chain, "otherRole" | "otherWrites">): readonly number[] {
  return otherRole ? otherWrites : [];
}

/** The chain of a replayed attack. */
export function chainOf(steps: readonly EntryPoint[], escalation: Counterexample["escalation"]): Chain {
  const gainedIn = new Set(escalation?.table ? [escalation.table.oid] : []);
  return { steps, blamed: escalation?.position ?? null, gainedIn, privilege: escalation?.privilege ?? undefined };
}

export interface EncodedSetup {
  readonly steps: readonly SymbolicStep[];
  readonly after: State;
  /** Every step ends without an error, and each statement writes a row. */
  readonly succeeds: Term;
}

interface SetupOptions {
  /** The context of the user who takes the step at a position. By default the caller takes all. */
  readonly actorAt?: (position: number) => EncodingContext;
  /** The steps that follow these. By default any may. */
  readonly next?: readonly EntryPoint[];
}

export function encodeSetup(
  context: EncodingContext,
  entries: readonly EntryPoint[],
  { actorAt = () => context, next }: SetupOptions = {},
): EncodedSetup {
  const steps: SymbolicStep[] = [];
  let after = INITIAL;
  if (entries.length > 0) context.rowsAreSteps = true;
  for (const [position, entry] of entries.entries())
    for (const table of tablesStoredIn(context, entry, next && [...entries.slice(position + 1), ...next]))
      context.watched.add(table);
  for (const oid of entries.length > 0 ? (tokenIssuerOf(context.schema)?.sources ?? []) : [])
    context.watched.add(relationOf(context.catalog, oid));
  for (const entry of entries) {
    const step = encodeStep(actorAt(steps.length), entry, { ...after, moment: steps.length });
    steps.push(step);
    after = stateForNext(step);
  }
  return { steps, after, succeeds: context.terms.and(...steps.flatMap(({ succeeds, hits }) => [succeeds, hits])) };
}

/** The tables whose rows may decide what a step does: those that it reads, and those that policies read on its way. */
export function tablesConsulted({ schema }: Pick<Analysis, "schema">, { effects }: EntryPoint): ReadonlySet<Oid> {
  return getOrCreate(consulted, effects, () => {
    const behind = [...effects.reads, ...effects.writes.keys()].flatMap((oid) => [
      ...tablesBehindPolicies(schema, relationOf(schema.catalog, oid)),
    ]);
    return new Set([...effects.reads, ...behind.map(({ oid }) => oid)]);
  });
}

/** The tables in which a step may need a row: those that it consults or writes, and the parents of what it writes. */
export function tablesNeeded({ schema }: Pick<Analysis, "schema">, entry: EntryPoint): ReadonlySet<Oid> {
  const written = [...entry.effects.writes.keys()];
  const parents = written.flatMap((oid) => relationOf(schema.catalog, oid).foreignKeys.map(({ target }) => target));
  return new Set([...written, ...parents, ...tablesConsulted({ schema }, entry)]);
}

/** Some data as it would be judged at the time of a step. */
export function atTimeOf({ before: { moment } }: SymbolicStep, state: State): State {
  return { ...state, moment };
}

/** The data that a step found, as it would be judged now. */
export function withoutStep({ before }: SymbolicStep): State {
  return { ...before, settings: new Map(), moment: undefined };
}

/** The state in which the caller takes their next step. They refresh their token if this one may have changed a claim. */
export function stateForNext(step: SymbolicStep): State {
  const state = stateAfter(step);
  return changesClaims(step.run.context.schema, step.entry.effects) ? refreshed(state) : state;
}

/**
 * The tables in which a step may insert a row, or change a bucket, that the `later` ones need. The triggers that write
 * them are followed. What a sign-up stores may rule out an attack, so it always counts.
 */
function tablesStoredIn(
  context: EncodingContext,
  { kind, effects }: EntryPoint,
  later: readonly EntryPoint[] | undefined,
): Relation[] {
  const isAll = !later || kind === "account" || later.some((step) => isUnbounded(step.effects));
  const needed = isAll ? null : later.map((step) => tablesNeeded(context, step));
  return [...effects.writes].flatMap(([oid, { insert }]) => {
    const table = context.catalog.relations.get(oid);
    if (table && tableName(table) === "storage.buckets") return table;
    return table && insert && (needed?.some((tables) => tables.has(oid)) ?? true) ? table : [];
  });
}

/**
 * Whether the steps left a row as it was in the columns that its rule reads. A row that they took over by changing it
 * is a matter for the update rule, but a row whose counter they bumped is not.
 */
export function isUntouched(
  context: EncodingContext,
  { steps, after }: Pick<EncodedSetup, "steps" | "after">,
  table: Relation,
  conditions: readonly Condition[],
  target: SymbolicRow,
): Term {
  if (steps.length === 0) return TRUE;
  const { terms } = context;
  const read = new Set(conditions.flatMap(({ expr }) => [...columnsUsed(expr, ROW), ...columnsUsed(expr, OLD)]));
  const isWhole = read.has(WHOLE_ROW) || steps.some(({ entry }) => isDirect(context.schema, entry, table, "update"));
  const columns = isWhole ? [...table.columns.keys()] : [...read];
  const isAsItWas = (row: SymbolicRow): Term =>
    row === target
      ? TRUE
      : terms.and(row.existed, ...columns.map((index) => same(context, target.get(index), row.get(index))));
  const stored = storedTable(context, table);
  return rowsIn(context, after, table)(isAsItWas, (some, body) => (some === stored ? body(some.at(target.id)) : FALSE));
}
