/** Follows one way to a cell's rows as far as a stranger can take it, by any steps of their own. */

import { groupsOf } from "../../core/collections";
import { must } from "../../core/unreachable";
import { tableName } from "../../schema/catalog/lookup";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { addAttack, isDisputed } from "../checks/answers";
import { ruleKey } from "../checks/cache/outcomes";
import type { CellQuery, CellVerifier } from "../checks/cell-verifier";
import type { CellCondition } from "../checks/condition";
import { memoized } from "../checks/memo";
import type { AttackPath } from "../checks/proof";
import { OVER_BUDGET } from "../checks/query";
import { permits } from "../checks/rule";
import type { Chain } from "../checks/setup";
import { NO_SETUP } from "../checks/setup";
import type { Cell, CheckOutcome, Counterexample } from "../checks/types";
import type { Alternative } from "../checks/violations";
import type { EncodingContext, SoftKind } from "../encode/context";
import { anyRow } from "../encode/rows";
import { tokenIssuerOf } from "../encode/token-issuer";
import type { EntryPoint } from "../routes/entry-points";
import { entryKey } from "../routes/entry-points";
import { chainsFor, MAX_PREPARATION, redirected } from "./footholds";
import type { Privilege } from "./privileges";
import { allPrivileges, isOutOfReach } from "./privileges";
import type { Probe } from "./probe";
import { ownRowsBefore, startsWithSignUp } from "./sign-up";
import type { OwnRows } from "./stranger";
import { AS_STRANGER, anyRowsIn, limitCaller, NO_OWN_ROWS } from "./stranger";
import type { AccessCondition, CallerTie } from "./ties";
import { tiesFor } from "./ties";
import type { AssumedAccess } from "./types";
import { problem } from "./types";

/** A way to obtain a privilege is given up after this many attacks by it that Postgres didn't confirm. */
const MAX_FAILED_CHAINS = 6;

/** A query about a cell, which can be asked after any chain of earlier steps. */
export interface AttackGoal {
  readonly name: string;
  readonly path: AttackPath;
  readonly steps: readonly EntryPoint[];
  readonly role: string;
  readonly encode: (chain: Chain) => CellCondition;
  /** The privileges that it is known to need. Without this, any that its steps test may matter. */
  readonly privileges?: readonly Privilege[];
}

/** How an attack was found, so that a narrower goal can be tried in the same way. */
export interface Approach {
  readonly chain: Chain;
  readonly own: OwnRows;
  readonly required: readonly SoftKind[];
  /** Set where the attacker isn't a stranger to the app, though they are one to the row. */
  readonly tie?: CallerTie;
}

export interface Reached {
  readonly counterexample: Counterexample;
  readonly approach: Approach;
}

export function strangerAfter(chain: Chain, goal: Pick<AttackGoal, "steps">): Approach {
  return { chain, own: ownRowsBefore({ steps: [...chain.steps, ...goal.steps] }), required: AS_STRANGER };
}

export function queryOf(goal: AttackGoal, { chain, own }: Pick<Approach, "chain" | "own">): CellQuery<CellCondition> {
  return {
    ...goal,
    name: `${goal.name}, ${own.name}`,
    steps: [...chain.steps, ...goal.steps],
    encode: () => limitCaller(goal.encode(chain), own),
  };
}

export function probeOf({ cell }: CellVerifier, goal: AttackGoal, chain = NO_SETUP): Probe<CellCondition> {
  return {
    name: JSON.stringify([goal.name, cell.command, ruleKey(cell), chain.blamed]),
    table: cell.table,
    steps: [...chain.steps, ...goal.steps],
    role: goal.role,
    encode: () => goal.encode(chain),
  };
}

export function attempt(verifier: CellVerifier, goal: AttackGoal, approach: Approach): Promise<CheckOutcome> {
  return verifier.attack(queryOf(goal, approach), approach.required);
}

/** The attacks that reach the goal, one for each independent way. If there is none, the verifier is told why. */
export async function pursue(verifier: CellVerifier, goal: AttackGoal): Promise<Reached[]> {
  const direct = strangerAfter(NO_SETUP, goal);
  const outcome = await attempt(verifier, goal, direct);
  verifier.record(goal, outcome);
  if (outcome.kind === "proved" || outcome.kind === "open") return [];
  const first = outcome.kind === "violated" ? [{ counterexample: outcome.counterexample, approach: direct }] : [];
  if (first[0] && !first[0].counterexample.relaxed.has("no-secret")) return first;
  // On a cell that already has a problem, a long way round would show only causes that the direct routes show too.
  if (verifier.fault && verifier.isIndirect(goal.steps)) return first;
  // Behind an attack that needs a secret there may be one that needs none.
  const strict = first.length > 0 ? ["no-secret" as const] : [];
  const further = await pursueFurther(verifier, goal, strict);
  return further.length > 0 ? further : first;
}

async function pursueFurther(
  verifier: CellVerifier,
  goal: AttackGoal,
  strict: readonly SoftKind[],
): Promise<Reached[]> {
  const { analysis } = verifier;
  const { role } = goal;
  if (verifier.isSpent && (verifier.fault || verifier.cannotAfford(goal.steps))) {
    verifier.record(goal, OVER_BUDGET);
    return [];
  }
  const reads = new Set([
    ...goal.steps.flatMap(({ effects }) => [...effects.reads]),
    ...(tokenIssuerOf(analysis.schema)?.sources ?? []),
  ]);
  const tested =
    goal.privileges ??
    allPrivileges(analysis, role).filter(
      ({ tables }) => tables.size === 0 || [...tables].some((oid) => reads.has(oid)),
    );
  const unreachable = tested.filter(isOutOfReach);
  if (!goal.privileges && provesPrivileged(verifier, goal, unreachable)) return [];

  const isFirstStep = startsWithSignUp(goal);
  const found = isFirstStep
    ? []
    : await attacksAfter(
        verifier,
        goal,
        tested.flatMap(({ chains }) => chains),
        strict,
        true,
      );
  if (found.length > 0) return found;
  const access = {
    ...probeOf(verifier, { ...goal, name: `${goal.name}, without ${unreachable.map(({ test }) => test.sql)}` }),
    encode: (): AccessCondition => accessIn(withoutPrivileges(goal.encode(NO_SETUP), unreachable)),
  };
  const ties = tiesFor(analysis, access, () => verifier.record(goal, OVER_BUDGET));
  const chains = isFirstStep ? [] : chainsFor(analysis, role, ties, MAX_PREPARATION - 1);
  const tried = new Set(tested.flatMap((privilege) => privilege.chains.map(keyOfChain)));
  const gaining = chains.filter((chain) => !tried.has(keyOfChain(chain))).map((chain) => blamedFor(chain, ties));
  const prepared = await attacksAfter(verifier, goal, gaining, strict, false);
  if (prepared.length > 0) return prepared;
  const longer = goal.path.kind === "escalation" ? redirected(analysis, role, ties, must(goal.steps[0])) : [];
  const steered = await attacksAfter(verifier, goal, longer, strict, false);
  if (steered.length > 0) return steered;

  for (const tie of ties.filter((each) => each.kind === "outsider" || isTenantRole(verifier.cell, each))) {
    const own = anyRowsIn(`rows in ${tie.tables.map(tableName).join()}`, (table) => tie.tables.includes(table));
    const approach = {
      chain: NO_SETUP,
      own,
      required: [...(tie.tables.length > 0 ? AS_STRANGER : (["anyone"] as const)), ...strict],
      tie,
    };
    const outcome = await attempt(verifier, goal, approach);
    if (outcome.kind === "violated") return [{ counterexample: outcome.counterexample, approach }];
    verifier.record(goal, outcome);
  }
  const entry = must(goal.steps[0]);
  const doubtful = tested.find(({ undecided }) => undecided)?.undecided;
  if (doubtful)
    verifier.undecided.push({
      path: { kind: "escalation", first: doubtful, second: entry },
      cause: { kind: "budget" },
    });
  else if (strict.length > 0) return [];
  else if (ties.length === 0) verifier.record(goal, OVER_BUDGET);
  verifier.assumptions.push({ kind: "needs-tie", entry });
  for (const { kind } of ties)
    await assume(verifier, { kind: kind === "party" ? "party" : "privileged", subject: subjectOfEntry(entry) }, goal);
  return [];
}

/** A role that each user has in their one tenant, where the access isn't limited to that tenant. */
export function isTenantRole(
  { intent: { ownership } }: Pick<Cell, "intent">,
  { kind, tables, isGlobal }: CallerTie,
): boolean {
  return (
    kind === "privileged" &&
    !isGlobal &&
    ownership?.identity === "member" &&
    tables.some(({ oid }) => oid === ownership.through)
  );
}

/** A step that gives the caller a powerful role is at fault, and one that only makes them a user is not. */
function blamedFor(chain: Chain, ties: readonly CallerTie[]): Chain {
  const tie = ties.find(
    ({ kind, tables }) => kind === "privileged" && tables.some(({ oid }) => chain.gainedIn?.has(oid)),
  );
  if (!tie?.isPowerful) return chain;
  return { ...chain, blamed: chain.steps.length - 1, privilege: { sql: "", isPowerful: true } };
}

function keyOfChain({ steps }: Chain): string {
  return steps.map(entryKey).join();
}

async function attacksAfter(
  verifier: CellVerifier,
  goal: AttackGoal,
  chains: readonly Chain[],
  strict: readonly SoftKind[],
  findsAll: boolean,
): Promise<Reached[]> {
  const found: Reached[] = [];
  const open: CheckOutcome[] = [];
  for (const [chain] of groupsOf(chains, keyOfChain)) {
    const tries = memoized(verifier.analysis, `chain ${keyOfChain(chain)}`, () => ({
      confirmed: 0,
      failed: [] as CheckOutcome[],
    }));
    // Each way is shown once. After that, one way for each cell is enough.
    if (found.length > 0 && (!findsAll || tries.confirmed > 0 || tries.failed.length > 0)) continue;
    const base = strangerAfter(chain, goal);
    const approach = { ...base, required: [...base.required, ...strict] };
    const isGivenUp = tries.confirmed === 0 && tries.failed.length >= MAX_FAILED_CHAINS;
    const outcome = isGivenUp
      ? must(tries.failed[0])
      : await verifier.attack({ ...queryOf(goal, approach), needsNoProof: true }, approach.required);
    if (outcome.kind === "violated") {
      tries.confirmed++;
      found.push({ counterexample: outcome.counterexample, approach });
    } else if (outcome.kind === "open") {
      tries.failed.push(outcome);
      open.push(outcome);
    }
  }
  if (found.length === 0) for (const outcome of open) verifier.record(goal, outcome);
  return found;
}

/** Proves that the goal takes one of the privileges that are out of a stranger's reach. */
function provesPrivileged(verifier: CellVerifier, goal: AttackGoal, privileges: readonly Privilege[]): boolean {
  const access: AssumedAccess = { kind: "privileged", subject: subjectOfEntry(must(goal.steps[0])) };
  if (privileges.length === 0 || isDisputed(verifier.analysis.intent, verifier.cell, access)) return false;
  const name = `${goal.name}, without ${privileges.map(({ test }) => test.sql).join(" | ")}`;
  const outcome = verifier.prove({ ...goal, name, encode: () => withoutPrivileges(goal.encode(NO_SETUP), privileges) });
  if (outcome?.kind !== "proved") return false;
  verifier.record(goal, outcome);
  for (const privilege of privileges) restOn(verifier, privilege);
  verifier.assumed.push({ ...access, role: goal.role });
  return true;
}

export function withoutPrivileges(condition: CellCondition, privileges: readonly Privilege[]): CellCondition {
  const { context, cell, formula } = condition;
  const row = anyRow(context, cell.table);
  const held = privileges.map(({ test }) => permits(context, test, row));
  return { ...condition, formula: context.terms.and(formula, context.terms.not(context.terms.or(...held))) };
}

export function restOn(verifier: CellVerifier, { assumptions, touched }: Privilege): void {
  verifier.assumptions.push(...assumptions);
  for (const oid of touched) verifier.touched.add(oid);
}

function accessIn(condition: CellCondition): AccessCondition {
  const subjects = condition.alternatives.flatMap(({ target, effect }) => target ?? effect?.new ?? []);
  return { ...condition, subjects: [...new Set(subjects)] };
}

export function subjectOfEntry(entry: EntryPoint): string {
  return entry.kind === "call" ? `${tableName(entry.routine)}()` : tableName(entry.relation);
}

/** Takes some access as meant. If the owner has disputed it, whoever has it makes a problem. */
export async function assume(verifier: CellVerifier, access: AssumedAccess, goal: AttackGoal): Promise<void> {
  if (!isDisputed(verifier.analysis.intent, verifier.cell, access))
    return void verifier.assumed.push({ ...access, role: goal.role });
  verifier.disputed.push({ ...access, role: goal.role });
  const outcome = await attempt(
    verifier,
    { ...goal, name: `${goal.name}, disputed` },
    { chain: NO_SETUP, own: NO_OWN_ROWS, required: [] },
  );
  verifier.record(goal, outcome);
  if (outcome.kind === "violated") addAttack(verifier, outcome.counterexample, problem("refused"));
}

/** The same goal, where only some ways to break the rule count. `narrow` gives null for the others. */
export function narrowed(
  goal: AttackGoal,
  name: string,
  narrow: (alternative: Alternative, condition: CellCondition) => Alternative | null,
): AttackGoal {
  const encode = (chain: Chain): CellCondition => {
    const condition = goal.encode(chain);
    const { terms } = condition.context;
    const alternatives = condition.alternatives
      .flatMap((each) => narrow(each, condition) ?? [])
      .filter(({ when }) => when !== FALSE);
    return {
      ...condition,
      alternatives,
      formula: terms.and(terms.or(...alternatives.map(({ when }) => when)), condition.formula),
    };
  };
  return { ...goal, name: `${goal.name}, ${name}`, encode };
}

export function onlyIf({ terms }: EncodingContext, alternative: Alternative, condition: Term): Alternative {
  return { ...alternative, when: terms.and(alternative.when, condition) };
}
