import { tableName } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import { SandboxCrash } from "../../schema/connection";
import { FALSE } from "../../smt/factory";
import { toSmtLib } from "../../smt/smtlib";
import { Search } from "../encode/search";
import { asksSessionUser, hasToken } from "../encode/session";
import { BudgetSpent, type Doubt, type HopeKind, type World } from "../encode/world";
import { Attempts, MAX_REPLAYS } from "../replay/attempts";
import { doubtIn } from "../replay/blame";
import { confirm } from "./confirm";
import { effortOf } from "./effort";
import type { Question } from "./question";
import { type Identity, keep, recall, startWork, type Work } from "./recall";
import type { Analysis, Outcome } from "./types";

export interface Asking {
  /** What is asked, for the head of a proof. */
  readonly title: string;
  /** With this, the outcome is kept as a precedent. */
  readonly identity?: Identity;
  /** Look only for an attack that keeps these hopes. Finding none is then no proof. */
  readonly insisted?: readonly HopeKind[];
  /** Whether no proof waits on the answer, so that it gets less work. */
  readonly isAside?: boolean;
  /** Whether an attack that rests on unread code is worth a replay. */
  readonly triesUnread?: boolean;
  /** Called before Postgres runs anything, which may never end. */
  readonly beforeReplay?: () => void;
  /** Collects the relations and routines that the answer depends on. */
  readonly touched: Set<Oid>;
}

export const BUDGET: Outcome = {
  kind: "open",
  reason: "budget",
  detail: "The search ran out of steps before it found a proof or an attack.",
  doubt: null,
};

function proved(
  { smtlib, intent }: Analysis,
  world: World,
  search: Search | null,
  { title, touched }: Asking,
): Outcome {
  for (const oid of world.touched) touched.add(oid);
  const assumptions = [...world.assumptions].filter(([term]) => search?.seen.has(term)).map(([, text]) => text);
  for (const oid of world.reliedOn) {
    const [routine, relation] = [world.catalog.routines.get(oid), world.catalog.relations.get(oid)];
    if (routine) assumptions.push(`The intent trusts the function ${tableName(routine)}().`);
    else if (relation?.view) assumptions.push(`The intent trusts the view ${tableName(relation)}.`);
    else if (relation && intent.trusted.writes.has(oid))
      assumptions.push(`The intent trusts writes to ${tableName(relation)}.`);
    else if (relation)
      assumptions.push(`Access gained by a write to ${tableName(relation)} that its declared rule asks for is meant.`);
  }
  return { kind: "proved", smtlib: smtlib ? toSmtLib(search?.assertions ?? [FALSE], title) : null, assumptions };
}

/** Decides a formula without building an attack. Null if it has a model. */
export function refute(
  analysis: Analysis,
  build: () => Pick<Question, "world" | "formula">,
  asking: Asking,
): Outcome | null {
  const work = startWork(analysis, asking);
  const known = recall(analysis, asking, work);
  if (known) return known.outcome;
  let outcome: Outcome | null = BUDGET;
  try {
    const { world, formula } = effortOf(analysis).building(asking.isAside ?? false, build);
    const search = formula === FALSE ? null : new Search(world, formula);
    const found = search?.decide().kind ?? "none";
    if (found !== "budget") outcome = found === "none" ? proved(analysis, world, search, asking) : null;
    for (const oid of world.touched) work.touched.add(oid);
  } catch (error) {
    if (!(error instanceof BudgetSpent)) throw error;
  }
  return settled(analysis, asking, work, outcome);
}

/** UNSAT is a proof. SAT is only a candidate, until Postgres has run it. */
export async function ask(analysis: Analysis, build: () => Question, asking: Asking): Promise<Outcome> {
  const work = startWork(analysis, asking);
  const known = recall(analysis, asking, work)?.outcome;
  if (known) return known;
  const beforeReplay = (): void => {
    work.hasReplayed = true;
    asking.beforeReplay?.();
  };
  let outcome = BUDGET;
  try {
    const question = effortOf(analysis).building(asking.isAside ?? false, build);
    outcome =
      question.formula === FALSE
        ? proved(analysis, question.world, null, asking)
        : await decide(analysis, question, { ...asking, beforeReplay });
    for (const oid of question.world.touched) work.touched.add(oid);
  } catch (error) {
    if (!(error instanceof BudgetSpent)) throw error;
  }
  return settled(analysis, asking, work, outcome);
}

function settled<O extends Outcome | null>(analysis: Analysis, asking: Asking, work: Work, outcome: O): O {
  if (outcome === BUDGET) effortOf(analysis).spent(asking.isAside ?? false);
  keep(analysis, asking, work, outcome);
  return outcome;
}

async function decide(analysis: Analysis, question: Question, asking: Asking): Promise<Outcome> {
  const { world } = question;
  const search = new Search(world, question.formula);
  const first = search.decide();
  if (first.kind === "none") return proved(analysis, world, search, asking);
  if (first.kind === "budget") return BUDGET;

  const attempts = new Attempts(search, question.formula, analysis.db);
  const replays = asking.isAside ? MAX_REPLAYS / 2 : MAX_REPLAYS;
  let failure: Outcome | null = null;
  for await (const { values, givenUp, doubt } of attempts.candidates({ ...asking, replays })) {
    if (doubt && (asking.triesUnread === false || asksSessionUser(world))) return unsupported(doubt);
    if (asksSessionUser(world) && !hasToken(world))
      return unsupported({ what: "a test of `session_user`", location: null, routine: null });
    const confirmation = await confirm(analysis, question, values, givenUp, doubt === null).catch((error: unknown) => {
      if (error instanceof SandboxCrash) throw error;
      return {
        breach: null,
        error: { code: "", message: error instanceof Error ? error.message : String(error) },
      } as const;
    });
    if (confirmation.breach) return { kind: "breached", breach: confirmation.breach };
    const said = confirmation.error.message.replace(/^The attack did not work: /, "");
    failure ??= doubt
      ? unsupported(doubt)
      : {
          kind: "open",
          reason: "unconfirmed",
          detail: `The solver found a possible attack that Postgres did not confirm (${said}).`,
          doubt: null,
        };
  }
  const found = attempts.last ?? first;
  const last = attempts.hasLearnt || found.kind === "none" ? search.decide() : found;
  if (last.kind === "none") return proved(analysis, world, search, asking);
  if (failure || last.kind === "budget") return failure ?? BUDGET;
  if (found.kind === "none" && asking.insisted?.length) {
    // That an attack can't be staged says nothing. That none is of the kind wanted does.
    const kind = asking.insisted.filter((hope) => hope !== "replayable");
    if (kind.length > 0 && search.findAttack(kind).kind === "none") return { kind: "ruled-out" };
  }
  const doubt = last.kind === "candidate" ? doubtIn(last.justification) : null;
  return doubt
    ? unsupported(doubt)
    : {
        kind: "open",
        reason: "unconfirmed",
        detail: "The solver found a possible attack, but no values that Postgres would accept for it.",
        doubt: null,
      };
}

function unsupported(doubt: Doubt): Outcome {
  return { kind: "open", reason: "unsupported", detail: doubt.what, doubt };
}
