/**
 * The solve loop. UNSAT is a proof. SAT is only a candidate, until Postgres has confirmed it. A candidate that fails
 * is blocked, and the solver is asked for another.
 */

import type { Database } from "../schema/connection";
import { FALSE } from "../smt/factory";
import type { Term } from "../smt/types";
import { BudgetExceeded, type EncodingContext, type OpaqueConstruct, type SoftKind } from "./encode/context";
import { Search, type SearchResult } from "./encode/search";
import { blockingClause, opaqueConstructIn } from "./replay/blocking";
import { Concretizer } from "./replay/concretizer";
import type { ReplayFailure } from "./replay/failure";
import { learnFromPostgres } from "./replay/lemmas";

export const MAX_REPLAYS = 4;
const MAX_REFINEMENTS = 12;

/** A formula that is UNSAT if the property holds, with the encoding context that its terms belong to. */
export interface VerificationCondition {
  readonly context: EncodingContext;
  readonly formula: Term;
}

/** A model that agrees with what Postgres says of its operators, and so is worth a replay. */
export interface CandidateModel {
  readonly values: Concretizer;
  /** The soft constraints that were relaxed to find it. */
  readonly relaxed: ReadonlySet<SoftKind>;
  /** An opaque construct that it relies on. */
  readonly opaque: OpaqueConstruct | null;
}

/** What came of replaying a candidate. */
export type Confirmation<T> =
  | { readonly kind: "confirmed"; readonly counterexample: T }
  | { readonly kind: "rejected"; readonly failure: ReplayFailure }
  /** This construct makes a replay worthless, so no more candidates are tried. */
  | { readonly kind: "unreplayable"; readonly opaque: OpaqueConstruct };

/** Why a condition was neither proved nor confirmed. */
export type UnknownCause =
  | { readonly kind: "budget" }
  | { readonly kind: "opaque"; readonly opaque: OpaqueConstruct }
  /** `failure` is that of the first replay. It is null if no model had values that Postgres accepts. */
  | { readonly kind: "unconfirmed"; readonly failure: ReplayFailure | null }
  /** No model meets the required soft constraints. Other models may exist, so this is no proof. */
  | { readonly kind: "ruled-out" };

export interface Proved<C> {
  readonly kind: "proved";
  readonly condition: C;
  /** Holds the assertions that are UNSAT. Null if the formula simplified to FALSE. */
  readonly search: Search | null;
}

interface Unknown<C> {
  readonly kind: "unknown";
  /** Null if the encoding itself ran out of budget. */
  readonly condition: C | null;
  readonly cause: UnknownCause;
  /** What it had cost by then. */
  readonly work?: number;
}

export interface Satisfiable<C> {
  readonly kind: "satisfiable";
  readonly condition: C;
  readonly search: Search;
  readonly model: Extract<SearchResult, { kind: "candidate" }>;
}

export type SolveResult<C, T> =
  Proved<C> | { readonly kind: "confirmed"; readonly condition: C; readonly counterexample: T } | Unknown<C>;

export interface SolveOptions<C> {
  /** Soft constraints that every candidate must meet. They have no part in a proof. */
  readonly required?: readonly SoftKind[];
  /** Set where ruling out the `required` kind of attack is as good as a proof, so that no other model is sought. */
  readonly needsNoProof?: boolean;
  /** A candidate that relies on an opaque construct counts twice. */
  readonly maxReplays?: number;
  /** Asked once the formula has a model. If false, no candidate is sought. */
  readonly isReplayable?: (condition: C) => boolean;
  /** Called before Postgres runs anything, which may never end. */
  readonly beforeReplay?: () => void;
  /** Which model explains an unknown answer. The last is more telling, and may cost two more queries. */
  readonly explainBy?: "first-model" | "last-model";
}

/** How the candidates fared, where none was confirmed. */
interface Attempts {
  readonly rejected: { readonly opaque: OpaqueConstruct | null; readonly failure: ReplayFailure }[];
  /** The calls that Postgres evaluated. The lemmas about them may be all that a proof lacked. */
  readonly evaluated: Set<Term>;
  /** The solver's latest answer. */
  last: SearchResult;
  unreplayable: OpaqueConstruct | null;
}

/** The soft constraints that say who attacks. The others only matter to a replay, and cost much more. */
const ABOUT_THE_CALLER: readonly SoftKind[] = [
  "explained",
  "no-secret",
  "anyone",
  "stranger",
  "established",
  "unchosen",
];

const RULED_OUT: UnknownCause = { kind: "ruled-out" };
const OUT_OF_BUDGET: UnknownCause = { kind: "budget" };

/** Proves a condition, or finds a model of it that `confirm` bears out on `db`. */
export async function solve<C extends VerificationCondition, T>(
  db: Database,
  encode: () => C,
  confirm: (condition: C, candidate: CandidateModel) => Promise<Confirmation<T>>,
  options: SolveOptions<C> = {},
): Promise<SolveResult<C, T>> {
  const { required = [], maxReplays = MAX_REPLAYS, explainBy = "last-model" } = options;
  const first = checkSat(encode, options.needsNoProof ? required : undefined);
  if (first.kind !== "satisfiable") return first;
  const { condition, search, model } = first;
  const firstDoubt = opaqueConstructIn(model.justification);
  const attempts: Attempts = { rejected: [], evaluated: new Set(), last: model, unreplayable: null };
  let replaysLeft = options.isReplayable?.(condition) === false ? 0 : maxReplays;
  let refinementsLeft = MAX_REFINEMENTS;
  try {
    if (replaysLeft > 0 && !options.needsNoProof && required.length > 0 && !required.includes("replayable")) {
      const possible = search.findAttack(required, []);
      if (possible.kind === "none")
        return possible.isProof
          ? { kind: "proved", condition, search }
          : { kind: "unknown", condition, cause: RULED_OUT };
    }
    while (replaysLeft > 0 && refinementsLeft > 0) {
      attempts.last = search.findAttack(["steer", ...required]);
      if (attempts.last.kind !== "candidate") break;
      const { justification, relaxed } = attempts.last;
      options.beforeReplay?.();
      const values = new Concretizer(justification, db);
      if (await learnFromPostgres(search, values, db, attempts.evaluated)) {
        refinementsLeft--;
        continue;
      }
      const opaque = opaqueConstructIn(justification);
      const replay = await confirm(condition, { values, relaxed, opaque });
      if (replay.kind === "confirmed") return { ...replay, condition };
      if (replay.kind === "unreplayable") {
        attempts.unreplayable = replay.opaque;
        break;
      }
      attempts.rejected.push({ opaque, failure: replay.failure });
      replaysLeft -= opaque ? 2 : 1;
      search.steer(blockingClause(justification, values, condition.formula));
    }
    const cause =
      explainBy === "first-model"
        ? causeInFirstModel(search, attempts, firstDoubt)
        : causeInLastModel(search, attempts, required);
    return cause ? { kind: "unknown", condition, cause } : { kind: "proved", condition, search };
  } catch (error) {
    return outOfBudget(error);
  }
}

/**
 * The first step of `solve`, for callers that want no replay. It is synchronous, so that an encoder can ask it. With
 * `required` it looks only for a model that meets those soft constraints.
 */
export function checkSat<C extends VerificationCondition>(
  encode: () => C,
  required?: readonly SoftKind[],
): Proved<C> | Satisfiable<C> | Unknown<C> {
  try {
    const condition = encode();
    if (condition.formula === FALSE) return { kind: "proved", condition, search: null };
    const search = new Search(condition.context, condition.formula);
    const model = required ? search.findAttack(required, ABOUT_THE_CALLER) : search.decide();
    if (model.kind === "candidate") return { kind: "satisfiable", condition, search, model };
    if (model.kind === "budget") return { kind: "unknown", condition, cause: OUT_OF_BUDGET };
    if (model.isProof) return { kind: "proved", condition, search };
    // The `replayable` constraint excludes coarse writes, so an attack through one has not been ruled out.
    if (required?.includes("replayable") && condition.context.hasCoarseWrites)
      return { kind: "unknown", condition, cause: OUT_OF_BUDGET };
    return { kind: "unknown", condition, cause: RULED_OUT };
  } catch (error) {
    return outOfBudget(error);
  }
}

/** What a query has cost, in the unit of `EncodingContext.work`. */
export function workOf({ condition, work = 0 }: { condition: VerificationCondition | null; work?: number }): number {
  return condition?.context.work ?? work;
}

function outOfBudget(error: unknown): Unknown<never> {
  if (!(error instanceof BudgetExceeded)) throw error;
  return { kind: "unknown", condition: null, cause: OUT_OF_BUDGET, work: error.work };
}

/** Null if the formula has become UNSAT. */
function causeInFirstModel(
  search: Search,
  { rejected, evaluated }: Attempts,
  first: OpaqueConstruct | null,
): UnknownCause | null {
  if (evaluated.size > 0 && search.decide().kind === "none") return null;
  const opaque = first ?? rejected.find((attempt) => attempt.opaque)?.opaque;
  return opaque ? { kind: "opaque", opaque } : { kind: "unconfirmed", failure: rejected[0]?.failure ?? null };
}

/** Null if the formula has become UNSAT. */
function causeInLastModel(search: Search, attempts: Attempts, required: readonly SoftKind[]): UnknownCause | null {
  const { rejected, evaluated, last, unreplayable } = attempts;
  if (unreplayable) return { kind: "opaque", opaque: unreplayable };
  const model = evaluated.size > 0 || last.kind === "none" ? search.decide() : last;
  if (model.kind === "none") return null;
  const [replay] = rejected;
  if (replay)
    return replay.opaque ? { kind: "opaque", opaque: replay.opaque } : { kind: "unconfirmed", failure: replay.failure };
  if (model.kind === "budget") return OUT_OF_BUDGET;
  // Finding no replayable model proves nothing, but UNSAT under the other required constraints rules the attack out.
  const others = required.filter((kind) => kind !== "replayable");
  if (last.kind === "none" && others.length > 0 && search.findAttack(others).kind === "none") return RULED_OUT;
  const opaque = opaqueConstructIn(model.justification);
  return opaque ? { kind: "opaque", opaque } : { kind: "unconfirmed", failure: null };
}
