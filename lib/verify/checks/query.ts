import { tableName } from "../../schema/catalog/lookup";
import { FALSE } from "../../smt/factory";
import { toSmtLib } from "../../smt/smtlib";
import { TOO_LARGE } from "../encode/coarse-writes";
import type { OpaqueConstruct } from "../encode/context";
import { asksSessionUser, hasToken } from "../encode/session";
import type { Concretizer } from "../replay/concretizer";
import { rejectOnError } from "../replay/failure";
import { slowPlanOf } from "../replay/plan-size";
import {
  type CandidateModel,
  type Confirmation,
  checkSat,
  MAX_REPLAYS,
  type Proved,
  type SolveResult,
  solve,
  type VerificationCondition,
  workOf,
} from "../solve";
import { budgetOf } from "./budget";
import { cachedOutcome, cacheOutcome, closesRoute, type QueryWork, startWork } from "./cache/outcomes";
import { type SolvedQuery, solvedAhead } from "./cache/solved-ahead";
import type { CellCondition } from "./condition";
import { confirm } from "./confirm";
import type { ProofAssumption } from "./proof";
import type { QueryOptions } from "./query-options";
import type { Analysis, CheckOutcome, Counterexample } from "./types";

export const OVER_BUDGET: CheckOutcome = { kind: "open", cause: { kind: "budget" } };

/** A solver worker's answer where the engine would replay a candidate. */
export const NOT_REPLAYED: CheckOutcome = { kind: "open", cause: { kind: "unconfirmed", failure: null } };

/** Wraps a replay, for a caller who needs the model behind an attack. */
type AroundReplay = (
  question: CellCondition,
  values: Concretizer,
  replay: () => Promise<Confirmation<Counterexample>>,
) => Promise<Confirmation<Counterexample>>;

/** A replay takes about as long as making this many terms. */
const REPLAY_COST = 3000;

const AROUND_REPLAY = "around replay";

export function wrapReplays({ memo }: Analysis, around: AroundReplay): void {
  memo.set(AROUND_REPLAY, around);
}

const SESSION_USER: OpaqueConstruct = { what: "a test of `session_user`", location: null, routine: null };

/** Decides a formula without building an attack. Null if it has a model. */
export function refute(
  analysis: Analysis,
  build: () => VerificationCondition,
  queryOptions: QueryOptions,
): CheckOutcome | null {
  const work = startWork(analysis, queryOptions);
  const known = knownOutcome(analysis, queryOptions, work);
  if (known) return known.outcome;
  const answer = checkSat(
    () => budgetOf(analysis).building(queryOptions.priority ?? "direct", build),
    queryOptions.required,
  );
  const outcome = answer.kind === "satisfiable" ? null : outcomeOf(analysis, answer, queryOptions);
  settle(analysis, queryOptions, work, answer, outcome);
  return outcome;
}

/** Solves a question within the analysis's budget, unless an earlier answer still holds. */
export async function findCounterexample(
  analysis: Analysis,
  build: () => CellCondition,
  queryOptions: QueryOptions,
): Promise<CheckOutcome> {
  const work = startWork(analysis, queryOptions);
  const known = knownOutcome(analysis, queryOptions, work)?.outcome;
  if (known) return known;
  const solution = await solve(
    analysis.db,
    () => budgetOf(analysis).building(queryOptions.priority ?? "direct", build),
    (question, candidate) => replay(analysis, question, candidate, queryOptions),
    {
      required: queryOptions.required,
      needsNoProof: queryOptions.needsNoProof,
      maxReplays: queryOptions.priority === "best-effort" ? MAX_REPLAYS / 2 : MAX_REPLAYS,
      beforeReplay: () => {
        if (solvedAhead(analysis).isWorker) throw NOT_REPLAYED;
        work.hasReplayed = true;
        work.cost += REPLAY_COST;
        queryOptions.beforeReplay?.();
      },
    },
  ).catch((error: unknown) => {
    if (error !== NOT_REPLAYED) throw error;
    return null;
  });
  if (!solution) return NOT_REPLAYED;
  const outcome = outcomeOf(analysis, solution, queryOptions);
  settle(analysis, queryOptions, work, solution, outcome);
  return outcome;
}

async function replay(
  analysis: Analysis,
  question: CellCondition,
  { values, relaxed, opaque }: CandidateModel,
  { replaysOpaque = true }: QueryOptions,
): Promise<Confirmation<Counterexample>> {
  const { context } = question;
  if (opaque?.what === TOO_LARGE) return { kind: "unreplayable", opaque };
  for (const { entry } of [...question.setup, question.action]) {
    const slow = slowPlanOf(analysis.schema, entry, context.caller);
    if (slow) return { kind: "unreplayable", opaque: slow };
  }
  if (opaque && (!replaysOpaque || asksSessionUser(context))) return { kind: "unreplayable", opaque };
  if (asksSessionUser(context) && !hasToken(context)) return { kind: "unreplayable", opaque: SESSION_USER };
  const run = (): Promise<Confirmation<Counterexample>> =>
    confirm(analysis, question, values, relaxed, opaque === null).catch(rejectOnError);
  const around = analysis.memo.get(AROUND_REPLAY) as AroundReplay | undefined;
  return around ? around(question, values, run) : run();
}

function outcomeOf(
  analysis: Analysis,
  solution: SolveResult<VerificationCondition, Counterexample>,
  queryOptions: QueryOptions,
): CheckOutcome {
  if (solution.kind === "proved") return proved(analysis, solution, queryOptions);
  if (solution.kind === "confirmed") return { kind: "violated", counterexample: solution.counterexample };
  const { cause } = solution;
  if (cause.kind === "ruled-out") {
    for (const oid of solution.condition?.context.touched ?? []) queryOptions.touched.add(oid);
    return cause;
  }
  const isTooLarge = cause.kind === "budget" || (cause.kind === "opaque" && cause.opaque.what === TOO_LARGE);
  return isTooLarge ? OVER_BUDGET : { kind: "open", cause };
}

function proved(
  { smtlib, intent }: Analysis,
  { condition: { context }, search }: Proved<VerificationCondition>,
  { touched }: QueryOptions,
): CheckOutcome {
  for (const oid of context.touched) touched.add(oid);
  const assumptions = [...context.assumptions]
    .filter(([term]) => search?.seen.has(term))
    .map(([, kind]): ProofAssumption => ({ kind }));
  for (const oid of context.trustedUsed) {
    const [routine, relation] = [context.catalog.routines.get(oid), context.catalog.relations.get(oid)];
    if (routine) assumptions.push({ kind: "trusted-function", name: tableName(routine) });
    else if (relation) {
      const kind = relation.view
        ? "trusted-view"
        : intent.trusted.writes.has(oid)
          ? "trusted-writes"
          : "declared-writes";
      assumptions.push({ kind, name: tableName(relation) });
    }
  }
  return { kind: "proved", smtlib: smtlib ? toSmtLib(search?.assertions ?? [FALSE]) : null, assumptions };
}

/** Caches the outcome with the objects that it depends on. */
function settle(
  analysis: Analysis,
  queryOptions: QueryOptions,
  work: QueryWork,
  solution: { condition: VerificationCondition | null; work?: number },
  outcome: CheckOutcome | null,
): void {
  for (const oid of solution.condition?.context.touched ?? []) work.touched.add(oid);
  work.cost += workOf(solution);
  queryOptions.onCost?.(work.cost);
  cacheOutcome(analysis, queryOptions, work, outcome);
  const ahead = solvedAhead(analysis);
  if (!ahead.isWorker || work.key === null) return;
  const portable = outcome === OVER_BUDGET ? "budget" : outcome;
  if (portable === "budget" || portable === null || portable.kind === "proved" || portable.kind === "ruled-out")
    ahead.add(aheadKey(queryOptions, work), {
      outcome: portable,
      touched: [...work.touched],
      cost: work.cost,
    } satisfies SolvedQuery);
}

function aheadKey({ required = [] }: QueryOptions, { key, budgetShare }: QueryWork): string {
  return `${budgetShare} ${required} ${key}`;
}

/** The outcome from the cache, or from a solver worker. */
function knownOutcome(
  analysis: Analysis,
  queryOptions: QueryOptions,
  work: QueryWork,
): { outcome: CheckOutcome | null } | undefined {
  const cached = cachedOutcome(analysis, queryOptions, work);
  const solved =
    cached || work.key === null ? undefined : solvedAhead(analysis).get<SolvedQuery>(aheadKey(queryOptions, work));
  if (!solved) return cached;
  const outcome = solved.outcome === "budget" ? OVER_BUDGET : solved.outcome;
  for (const oid of solved.touched) work.touched.add(oid);
  work.cost = solved.cost;
  queryOptions.onCost?.(work.cost);
  if (closesRoute(outcome)) for (const oid of solved.touched) queryOptions.touched.add(oid);
  cacheOutcome(analysis, queryOptions, work, outcome);
  return { outcome };
}
