/**
 * Checks a cell for which the intent declares no rule. The rule starts as the owner's alone, and is widened by what is
 * taken as meant. Whatever a stranger can do beyond that is a problem or a question.
 */

import { getOrCreate } from "../../core/collections";
import { constantCondition } from "../../program/intent/compile";
import type { Condition, Rule } from "../../program/intent/types";
import { routesAfterBucketChange } from "../checks/bucket-changes";
import { budgetOf } from "../checks/budget";
import { type CellVerifier, cellsOpenedBy } from "../checks/cell-verifier";
import { checkChosenClaims, checkClaimsInPolicies } from "../checks/chosen-claims";
import type { CellCondition } from "../checks/condition";
import { checkDeclared } from "../checks/declared";
import { tablesDeciding, twoSteps } from "../checks/escalation";
import { memoized } from "../checks/memo";
import { oneStep } from "../checks/one-step";
import { OVER_BUDGET } from "../checks/query";
import type { Chain } from "../checks/setup";
import { provesNoTurn } from "../checks/turns";
import type { Cell, CellCheck } from "../checks/types";
import { isBroadcastTable } from "../encode/realtime";
import { claimSourcesOf } from "../encode/token-issuer";
import type { EntryPoint } from "../routes/entry-points";
import { admissionsTo, isOpenToStrangers } from "./admission";
import { meaningOfOpen, standingAllowances, widened, withRule } from "./allowances";
import { checkColumns } from "./columns";
import { checkCopies } from "./copies";
import { checkDefaultTenant } from "./default-tenant";
import { isPlainWrite } from "./footholds";
import { checkPlantedRows } from "./planted-rows";
import type { Approach, AttackGoal, Reached } from "./pursue";
import { assume, attempt, pursue, restOn, strangerAfter } from "./pursue";
import { report } from "./report";
import { admittedBy, RouteCheck, stepGoal, withExposure, withoutProtections } from "./route-check";
import { checkOwnSanction } from "./sanctions";
import { findStoredSecrets } from "./stored-secrets";
import { rulesOutTurn } from "./stranger-turns";

/** A cell with this many routes over budget has a rule that is too large to search for escalations. */
const MAX_OVER_BUDGET = 4;

export async function* checkInferred(verifier: CellVerifier): CellCheck {
  const { analysis } = verifier;
  const reaching: { entry: EntryPoint; role: string }[] = [];
  for await (const route of verifier.routes()) reaching.push(route);
  if (reaching.length === 0) {
    yield;
    return checkCopies(verifier);
  }
  if (verifier.cell.command === "select") await findStoredSecrets(analysis, verifier.cell.table);
  const tied = await widenByPolicies(verifier, reaching);
  const check = new RouteCheck(verifier, await standingAllowances(analysis, verifier.cell));
  for (const { entry, role } of reaching) {
    if (verifier.isIndirect([entry])) yield;
    if (!verifier.skipsOpaque(entry)) await check.run(entry, role);
  }
  yield;
  for (const { entry, role } of reaching) await checkOwnSanction(verifier, entry, role);
  await checkGainedTies(verifier, tied, reaching);
  await checkDefaultTenant(verifier, withoutProtections(verifier.cell), reaching);
  await checkClaimsInPolicies(verifier);
  await checkBucketChanges(verifier, reaching);
  await checkCopies(verifier);
  const { command, intent } = verifier.cell;
  if (command !== "insert" && command !== "update") return;
  for (const { entry, role } of reaching) await checkColumns(verifier, entry, role);
  for (const { entry, role } of reaching) await checkPlantedRows(verifier, entry, role);
  const anyRule: Rule = { ...intent.rules[command], ...constantCondition(true), branches: [] };
  if (intent.protections.length === 0) return;
  yield* checkDeclared(verifier, withRule(verifier.cell, anyRule));
  await checkChosenClaims(verifier, withRule(verifier.cell, anyRule));
}

/** Widens the rule by the disjuncts that are taken as meant. Returns the cell with only those that admit parties. */
async function widenByPolicies(
  verifier: CellVerifier,
  reaching: readonly { entry: EntryPoint; role: string }[],
): Promise<Cell> {
  const { analysis } = verifier;
  const { catalog } = analysis.schema;
  const { table, command } = verifier.cell;
  let tied = verifier.cell;
  for (const { disjunct, role, admission } of admissionsTo(analysis, table, command)) {
    // Realtime keeps no rows for callers, so a policy that picks topics is judged by what is broadcast to them.
    const kind = isBroadcastTable(table) && /\btopic\b/.test(disjunct.sql) ? "party" : admission.kind;
    const meaning =
      kind === "party" || kind === "privileged"
        ? kind
        : kind === "open"
          ? meaningOfOpen(analysis, verifier.cell, disjunct)
          : null;
    const route = reaching.find(
      (each) =>
        each.role === role &&
        each.entry.kind === "statement" &&
        each.entry.relation === table &&
        each.entry.command === command,
    );
    if (!meaning || !route) continue;
    const subject = admission.kind === "privileged" ? admission.privilege.test.sql : disjunct.sql;
    const allowance = { access: { kind: meaning, subject }, condition: disjunct };
    await assume(
      verifier,
      allowance.access,
      admittedBy(stepGoal(analysis, verifier.cell, route.entry, role), disjunct),
    );
    if (admission.kind === "privileged") restOn(verifier, admission.privilege);
    verifier.cell = widened(catalog, verifier.cell, allowance);
    if (kind === "party" || disjunct.sql === "true") tied = widened(catalog, tied, allowance);
  }
  return tied;
}

/** Whether a stranger can make themselves a party to rows that are already there, and then reach them. */
async function checkGainedTies(
  verifier: CellVerifier,
  tied: Cell,
  reaching: readonly { entry: EntryPoint; role: string }[],
): Promise<void> {
  const { analysis } = verifier;
  const cell = withoutProtections(verifier.cell);
  const narrow = withoutProtections({ ...tied, intent: { ...tied.intent, visible: [] } });
  const deciding = tablesDeciding(analysis, narrow);
  if (deciding.size === 0 || cell.intent.rules[cell.command].sql === "true") return;
  for (const oid of deciding) verifier.touched.add(oid);
  let triesLeft = budgetOf(analysis).furtherEscalations;
  const reachesNoRow = idleRouteTest(verifier, cell);
  for (const first of verifier.untrusted(analysis.routes.writing(deciding))) {
    for (const role of first.roles) {
      const seconds = reaching.filter((second) => second.role === role).map(({ entry }) => entry);
      // Rows that strangers reach as they are need no tie, and have been reported without one.
      if (verifier.isPastProof && isOpenToStrangers(analysis, cell.table, cell.command, true, [role])) continue;
      if (seconds.length === 0 || verifier.skipsOpaque(first) || (await verifier.isClosed(first, role))) continue;
      if (verifier.skipsKnownCause(first, role)) continue;
      const path = { kind: "escalation", first, second: null } as const;
      if (verifier.undecided.filter(({ cause }) => cause.kind === "budget").length >= MAX_OVER_BUDGET) return;
      // A cell that is undecided anyway gets few queries beyond the plain writes to the tables that decide it.
      if (verifier.open && !isPlainWrite(first, deciding) && triesLeft-- <= 0) continue;
      if (await rulesOutTurn(verifier, narrow, first, role)) continue;
      if (provesNoTurn(verifier, narrow, first, role, path)) continue;
      // The cell is left open, so that the tables to which its writes cascade don't take its routes as searched.
      if (verifier.fault && triesLeft-- <= 0) return verifier.record({ path, role }, OVER_BUDGET);
      for (const second of seconds) {
        if (second !== seconds[0] && reachesNoRow(second, role)) continue;
        const encode = (chain: Chain): CellCondition =>
          twoSteps(analysis, cell, first, second, role, {
            ...chain,
            gainedIn: chain.blamed === null ? deciding : chain.gainedIn,
          });
        const goal: AttackGoal = {
          name: "escalation",
          path: { ...path, second },
          steps: [first, second],
          role,
          encode,
        };
        const before = verifier.closed.length;
        const found = await pursueEscalation(verifier, goal, first);
        for (const reached of found) report(verifier, goal, withExposure(analysis, reached));
        if (found.length > 0 || verifier.closed.length === before) break;
      }
    }
  }
}

/** Once a write has opened many cells, the attack that last worked through it is tried before any search. */
async function pursueEscalation(verifier: CellVerifier, goal: AttackGoal, first: EntryPoint): Promise<Reached[]> {
  const { analysis } = verifier;
  const key = `approach by ${analysis.routes.positionOf(first)} ${goal.role}`;
  const last = memoized(analysis, key, (): { approach?: Approach } => ({}));
  const { approach } = last;
  if (approach && cellsOpenedBy(analysis, first).size >= budgetOf(analysis).furtherEscalations) {
    const outcome = await attempt(verifier, goal, approach);
    if (outcome.kind === "violated") return [{ counterexample: outcome.counterexample, approach }];
  }
  const found = await pursue(verifier, goal);
  const [reached] = found;
  // Only an attack that any stranger can make is as telling on another cell as what a search would find.
  const isByStranger = reached && !reached.approach.tie && !reached.counterexample.relaxed.has("no-secret");
  if (isByStranger && reached.approach.chain.steps.length > 0)
    last.approach = {
      ...reached.approach,
      required: [...new Set([...reached.approach.required, "no-secret" as const])],
    };
  return found;
}

/** Tests whether a route is proved to reach none of a cell's rows on any data, so that no earlier step can help it. */
function idleRouteTest(verifier: CellVerifier, cell: Cell): (entry: EntryPoint, role: string) => boolean {
  const { analysis } = verifier;
  const rule: Rule = { ...cell.intent.rules[cell.command], ...constantCondition(false), branches: [] };
  // An earlier step may put the caller among those to whom a column is visible.
  const isSteady = ({ to }: { to: Condition }): boolean =>
    analysis.schema.effects.of(to.expr).reads.size + claimSourcesOf(analysis.schema, to).length === 0;
  const visible = cell.intent.visible.filter(isSteady);
  const closed = withRule({ ...cell, intent: { ...cell.intent, visible } }, rule);
  const known = new Map<string, boolean>();
  return (entry, role) =>
    getOrCreate(known, `${analysis.routes.positionOf(entry)} ${role}`, () => {
      const encode = (): CellCondition => oneStep(analysis, closed, entry, role);
      const query = { name: "any row", path: { kind: "step", entry }, steps: [entry], role, encode } as const;
      const outcome = verifier.prove(query);
      if (outcome?.kind === "proved") verifier.record(query, outcome);
      return outcome?.kind === "proved";
    });
}

/** Whether a stranger can change a bucket, and then reach others' files. */
async function checkBucketChanges(
  verifier: CellVerifier,
  reaching: readonly { entry: EntryPoint; role: string }[],
): Promise<void> {
  for (const { entry, role, chain } of await routesAfterBucketChange(verifier, reaching)) {
    // What a route gives with no change is reported without one.
    if (verifier.attacks.some(({ counterexample }) => counterexample.entry === entry)) continue;
    const goal = stepGoal(verifier.analysis, verifier.cell, entry, role);
    const approach = strangerAfter(chain, goal);
    const outcome = await attempt(verifier, goal, approach);
    verifier.record(goal, outcome);
    if (outcome.kind === "violated") report(verifier, goal, { counterexample: outcome.counterexample, approach });
  }
}

/** The foreign-key actions that follow from a write which is itself a problem, or which was left undecided. */
export async function checkInferredCascade(
  verifier: CellVerifier,
  entry: EntryPoint,
  role: string,
  chain: Chain,
): Promise<void> {
  const { analysis } = verifier;
  const cell = withoutProtections(verifier.cell);
  const encode = (setup: Chain): CellCondition => oneStep(analysis, cell, entry, role, { cascades: true, setup });
  const goal: AttackGoal = { name: "cascade", path: { kind: "cascade", entry }, steps: [entry], role, encode };
  if (verifier.fault) return;
  const approach = strangerAfter(chain, goal);
  const outcome = await attempt(verifier, goal, approach);
  verifier.record(goal, outcome);
  if (outcome.kind === "violated") report(verifier, goal, { counterexample: outcome.counterexample, approach });
}
