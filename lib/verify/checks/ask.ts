import { tableName } from "../../schema/catalog/lookup";
import { FALSE } from "../../smt/factory";
import { toSmtLib } from "../../smt/smtlib";
import { asksSessionUser, hasToken } from "../encode/session";
import type { Doubt } from "../encode/world";
import { rejectOnError } from "../replay/failure";
import {
  type CandidateModel,
  type Confirmation,
  checkSat,
  MAX_REPLAYS,
  type Proved,
  type SolveResult,
  solve,
  type VerificationCondition,
} from "../solve";
import type { Asking } from "./asking";
import { confirm } from "./confirm";
import { effortOf } from "./effort";
import type { ProofAssumption } from "./proof";
import type { Question } from "./question";
import { keep, recall, startWork, type Work } from "./recall";
import type { Analysis, Breach, Outcome } from "./types";

export const BUDGET: Outcome = { kind: "open", cause: { kind: "budget" } };

const SESSION_USER: Doubt = { what: "a test of `session_user`", location: null, routine: null };

/** Decides a formula without building an attack. Null if it has a model. */
export function refute(analysis: Analysis, build: () => VerificationCondition, asking: Asking): Outcome | null {
  const work = startWork(analysis, asking);
  const known = recall(analysis, asking, work);
  if (known) return known.outcome;
  const answer = checkSat(() => effortOf(analysis).building(asking.isAside ?? false, build));
  const outcome = answer.kind === "satisfiable" ? null : outcomeOf(analysis, answer, asking);
  settle(analysis, asking, work, answer.condition, outcome);
  return outcome;
}

/** Solves a question within the analysis's budget, unless an earlier answer still holds. */
export async function ask(analysis: Analysis, build: () => Question, asking: Asking): Promise<Outcome> {
  const work = startWork(analysis, asking);
  const known = recall(analysis, asking, work)?.outcome;
  if (known) return known;
  const solution = await solve(
    analysis.db,
    () => effortOf(analysis).building(asking.isAside ?? false, build),
    (question, candidate) => replay(analysis, question, candidate, asking),
    {
      required: asking.insisted,
      maxReplays: asking.isAside ? MAX_REPLAYS / 2 : MAX_REPLAYS,
      beforeReplay: () => {
        work.hasReplayed = true;
        asking.beforeReplay?.();
      },
    },
  );
  const outcome = outcomeOf(analysis, solution, asking);
  settle(analysis, asking, work, solution.condition, outcome);
  return outcome;
}

async function replay(
  analysis: Analysis,
  question: Question,
  { values, givenUp, doubt }: CandidateModel,
  { triesUnread = true }: Asking,
): Promise<Confirmation<Breach>> {
  const { world } = question;
  if (doubt && (!triesUnread || asksSessionUser(world))) return { kind: "unreplayable", doubt };
  if (asksSessionUser(world) && !hasToken(world)) return { kind: "unreplayable", doubt: SESSION_USER };
  return confirm(analysis, question, values, givenUp, doubt === null).catch(rejectOnError);
}

function outcomeOf(analysis: Analysis, solution: SolveResult<VerificationCondition, Breach>, asking: Asking): Outcome {
  if (solution.kind === "proved") return proved(analysis, solution, asking);
  if (solution.kind === "confirmed") return { kind: "breached", breach: solution.counterexample };
  const { cause } = solution;
  if (cause.kind === "ruled-out") return cause;
  return cause.kind === "budget" ? BUDGET : { kind: "open", cause };
}

function proved(
  { smtlib, intent }: Analysis,
  { condition: { world }, search }: Proved<VerificationCondition>,
  { touched }: Asking,
): Outcome {
  for (const oid of world.touched) touched.add(oid);
  const assumptions = [...world.assumptions]
    .filter(([term]) => search?.seen.has(term))
    .map(([, kind]): ProofAssumption => ({ kind }));
  for (const oid of world.reliedOn) {
    const [routine, relation] = [world.catalog.routines.get(oid), world.catalog.relations.get(oid)];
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

/** Charges the budget, and caches the outcome with the objects that it depends on. */
function settle(
  analysis: Analysis,
  asking: Asking,
  work: Work,
  condition: VerificationCondition | null,
  outcome: Outcome | null,
): void {
  for (const oid of condition?.world.touched ?? []) work.touched.add(oid);
  if (outcome === BUDGET) effortOf(analysis).spent(asking.isAside ?? false);
  keep(analysis, asking, work, outcome);
}
