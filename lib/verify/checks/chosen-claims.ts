/** Escalations through the caller's next token. */

import { must } from "../../core/unreachable";
import { SIGNED_IN } from "../../program/intent/callers";
import { userRelationOf } from "../../program/intent/infer/naming";
import { ROW } from "../../program/ir/types";
import { columnsUsed } from "../../program/ir/walk";
import { namesPowerfulRole } from "../../program/vocabulary/values";
import { relationOf } from "../../schema/catalog/lookup";
import type { Oid, Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { OpaqueConstruct } from "../encode/context";
import { jsonText } from "../encode/json";
import { hasOrigin } from "../encode/origins";
import { storedTable } from "../encode/rows";
import { namesCaller, sessionOf } from "../encode/session";
import { INITIAL, type State } from "../encode/state";
import { claimSourcesOf, roleSetters, tokenIssuerOf } from "../encode/token-issuer";
import { issuedClaims } from "../encode/token-refresh";
import { TYPE } from "../encode/types";
import type { Tuple, Value } from "../encode/value";
import { constant, same, valuesOf } from "../encode/value";
import { withRule } from "../inferred/allowances";
import { combined, disjunctsOf } from "../inferred/disjuncts";
import { chainsFor, MAX_PREPARATION, writersOf } from "../inferred/footholds";
import { type AttackGoal, attempt, pursue, strangerAfter } from "../inferred/pursue";
import { withoutProtections } from "../inferred/route-check";
import { startsWithSignUp } from "../inferred/sign-up";
import type { OwnRows } from "../inferred/stranger";
import {
  AS_STRANGER,
  isProfile,
  limitCaller,
  NO_OWN_ROWS,
  ordinaryRows,
  strangerMaySatisfy,
} from "../inferred/stranger";
import { problem, question } from "../inferred/types";
import type { EntryPoint } from "../routes/entry-points";
import type { VerificationCondition } from "../solve";
import { checkSat } from "../solve";
import { addAttack } from "./answers";
import type { CellVerifier } from "./cell-verifier";
import { withChosenRank, wordsInRule } from "./chosen-ranks";
import { type CellCondition, newContext } from "./condition";
import { checkAgainstRule } from "./declared";
import { conditionsOf, tablesRead, twoSteps } from "./escalation";
import { memoized } from "./memo";
import { type Chain, encodeSetup, NO_SETUP } from "./setup";
import { provesNoTurn, variantOf } from "./turns";
import type { Analysis, Cell, Counterexample } from "./types";

const QUOTED_WORD = /(?<=['"])[\w-]+(?=['"])/g;

/**
 * Checks the writes that change a claim which a rule reads. One that first checks a row of the caller's, as a switch
 * between their own tenants does, only copies access that the row gave. It counts if they can get such a row.
 */
export async function checkChosenClaims(verifier: CellVerifier, cell: Cell = verifier.cell): Promise<void> {
  for await (const { goal, unchecked, consulted } of claimGoals(verifier, cell)) {
    for (const each of unchecked) await checkAgainstRule(verifier, { ...each, encode: () => each.encode(NO_SETUP) });
    for (const { counterexample } of verifier.isPastProof ? [] : await pursue(verifier, goal))
      report(verifier, counterexample);
    await attemptWithOwnRows(verifier, goal, consulted);
  }
  // A second account may make the write, and so may the caller while signed out.
  for (const otherRole of verifier.analysis.intent.callers.roles) {
    const byOther = { ...NO_SETUP, otherRole };
    for await (const { unchecked } of claimGoals(verifier, cell, byOther))
      for (const each of unchecked) await checkAgainstRule(verifier, { ...each, encode: () => each.encode(byOther) });
  }
}

/**
 * Where no rule is declared: whether an ordinary user can come to pass a policy that tests their claims. They need not
 * be a stranger, as a member who raises their own role within a tenant isn't.
 */
export async function checkClaimsInPolicies(verifier: CellVerifier): Promise<void> {
  const { analysis, cell } = verifier;
  const issuer = tokenIssuerOf(analysis.schema);
  if (!issuer || verifier.fault || verifier.attacks.some(({ counterexample }) => counterexample.escalation)) return;
  const disjuncts = disjunctsOf(analysis, cell.table, cell.command, SIGNED_IN);
  const rule = { ...cell.intent.rules[cell.command], ...combined("or", disjuncts) };
  const admitted = withoutProtections(withRule(cell, rule));
  const ownRowsFor = (steps: readonly EntryPoint[]): OwnRows =>
    startsWithSignUp({ steps }) ? NO_OWN_ROWS : ordinaryRows(issuer.users);
  const isOutOfReach = (write: EntryPoint, consulted: readonly Relation[]): boolean =>
    changesNoClaim(verifier, write, ownRowsFor([write])) && chainsToOwnRow(analysis, consulted).length === 0;
  for await (const { goal, unchecked, consulted } of claimGoals(verifier, admitted, NO_SETUP, isOutOfReach)) {
    const own = ownRowsFor(goal.steps);
    for (const each of unchecked) {
      const outcome = await attempt(verifier, each, { chain: NO_SETUP, own, required: AS_STRANGER });
      verifier.record(each, outcome);
      if (outcome.kind !== "violated") continue;
      report(verifier, outcome.counterexample);
      break;
    }
    await attemptWithOwnRows(verifier, goal, consulted);
  }
}

/** Whether a write changes nothing for a user with these rows, as one that only admins may make doesn't. Cells share it. */
function changesNoClaim({ analysis, touched }: CellVerifier, write: EntryPoint, own: OwnRows): boolean {
  const answer = memoized(analysis, `changes no claim ${analysis.routes.positionOf(write)}`, () => {
    const found = checkSat(() => {
      const context = newContext(analysis, SIGNED_IN, []);
      const { terms } = context;
      const { after, succeeds } = encodeSetup(context, [write]);
      return limitCaller(
        { context, formula: terms.and(succeeds, terms.or(...after.changes.map(({ guard }) => guard))) },
        own,
      );
    }, AS_STRANGER);
    const isRuledOut = found.kind === "proved" || (found.kind === "unknown" && found.cause.kind === "ruled-out");
    return { isRuledOut, touched: found.condition?.context.touched ?? [] };
  });
  if (answer.isRuledOut) for (const oid of answer.touched) touched.add(oid);
  return answer.isRuledOut;
}

function chainsToOwnRow(analysis: Analysis, tables: readonly Relation[]): Chain[] {
  const tie = { kind: "outsider", tables, isPowerful: false, isGlobal: false } as const;
  return chainsFor(analysis, SIGNED_IN, [tie], MAX_PREPARATION - 1);
}

/** Tries the goal after each way in which a stranger can store a row of their own in a table that it checks. */
async function attemptWithOwnRows(
  verifier: CellVerifier,
  goal: AttackGoal,
  tables: readonly Relation[],
): Promise<void> {
  if (verifier.isPastProof) return;
  for (const chain of chainsToOwnRow(verifier.analysis, tables)) {
    const outcome = await attempt(verifier, goal, strangerAfter(chain, goal));
    verifier.record(goal, outcome);
    if (outcome.kind === "violated") return report(verifier, outcome.counterexample);
  }
}

function report(verifier: CellVerifier, counterexample: Counterexample): void {
  const harm = counterexample.relaxed.has("no-secret") ? question("secret") : problem("escalation");
  addAttack(verifier, { ...counterexample, cell: verifier.cell }, harm);
}

/**
 * Each write that may turn a cell's rule TRUE by a claim, followed by each way to its rows. `consulted` are the other
 * tables that the write reads, and in the `unchecked` goals no row of theirs names the caller, or only one of
 * another tenant does.
 */
async function* claimGoals(
  verifier: CellVerifier,
  cell: Cell,
  before: Chain = NO_SETUP,
  isOutOfReach: (write: EntryPoint, consulted: readonly Relation[]) => boolean = () => false,
): AsyncGenerator<{ goal: AttackGoal; unchecked: AttackGoal[]; consulted: Relation[] }> {
  const { analysis } = verifier;
  const conditions = conditionsOf(cell);
  const sources = new Set(conditions.flatMap((condition) => claimSourcesOf(analysis.schema, condition)));
  if (sources.size === 0) return;
  const seconds: EntryPoint[] = [];
  for await (const { entry, role } of verifier.routes()) if (role === SIGNED_IN) seconds.push(entry);
  for (const oid of sources) verifier.touched.add(oid);
  // The writes to a table that the rule itself reads have been checked as ordinary escalations.
  const read = [...tablesRead(analysis, cell)];
  const skips = ({ kind, effects }: EntryPoint): boolean =>
    read.some((oid) => effects.writes.has(oid)) || (kind === "account" && before.otherRole !== undefined);
  const writer = before.otherRole ?? SIGNED_IN;
  const name = `claims ${variantOf(before)} for ${conditions.map(({ sql }) => sql)}`;
  for (const first of seconds.length > 0 ? verifier.untrusted(analysis.routes.writing(sources)) : []) {
    if (verifier.fault || !first.roles.includes(writer) || skips(first) || verifier.skipsOpaque(first)) continue;
    const path = { kind: "escalation", first, second: null } as const;
    // The hook may check a row too, as one does that passes on the chosen tenant only to its members.
    const consulted = [...new Set([...first.effects.reads, ...sources])]
      .filter((oid) => !(sources.has(oid) && first.effects.writes.has(oid)))
      .map((oid) => relationOf(analysis.schema.catalog, oid))
      .filter(
        (table) => table.schema !== "auth" && !table.view && table !== cell.table && table.partitionBound === null,
      );
    if ((await verifier.isClosed(first, writer)) || isOutOfReach(first, consulted)) continue;
    if (provesNoTurn(verifier, cell, first, SIGNED_IN, path, before)) continue;
    for (const second of seconds) {
      const encode = (chain: Chain): CellCondition => twoSteps(analysis, cell, first, second, SIGNED_IN, chain);
      const goal: AttackGoal = { name, path: { ...path, second }, steps: [first, second], role: SIGNED_IN, encode };
      const hasTenants = consulted.some((table) => tenantColumns(cell, table).length > 0);
      const unchecked = (hasTenants ? [false, true] : [false]).map((mayBeElsewhere) => ({
        ...goal,
        name: `${name}, ${mayBeElsewhere ? "from another tenant" : "unchecked"}`,
        encode: (chain: Chain) => withoutOwnRows(encode(chain), consulted, mayBeElsewhere),
      }));
      const words = consulted.length > 0 && first.kind !== "account" ? wordsInRule(analysis, cell) : [];
      if (words.some(namesPowerfulRole) && first.effects.writes.has(must(tokenIssuerOf(analysis.schema)).users.oid))
        unchecked.push({
          ...goal,
          name: `${name}, of a chosen rank`,
          encode: (chain: Chain) => withChosenRank(encode(chain), consulted, words),
        });
      yield { goal, consulted, unchecked };
      // Once the cell can't be proved, only the simplest second step is worth a try.
      if (verifier.isPastProof) break;
    }
  }
}

/** With `mayBeElsewhere`, the caller may be a member of tenants other than that of the row which they reach. */
function withoutOwnRows(
  condition: CellCondition,
  consulted: readonly Relation[],
  mayBeElsewhere: boolean,
): CellCondition {
  const { cell, alternatives } = condition;
  const { context } = must(condition.setup.at(-1)).run;
  const { terms } = context;
  const reached = alternatives.flatMap(({ target, effect }) => [target, effect?.new].flatMap((row) => row ?? []));
  const isElsewhere = (table: Relation, row: Tuple): Term => {
    const pairs = mayBeElsewhere ? tenantColumns(cell, table) : [];
    const differ = pairs.flatMap(([ours, theirs]) => [
      terms.not(row.get(theirs).isNull),
      ...reached.map((target) => terms.not(same(context, target.get(ours), row.get(theirs)))),
    ]);
    // A role in a membership holds only within its tenant. One in a profile may be the whole app's.
    const isPlain = isProfile(table) ? ordinaryRows(table).admits(context, table, row) : TRUE;
    return pairs.length > 0 ? terms.and(...differ, isPlain) : FALSE;
  };
  const hasOwnRow = consulted.map((table) =>
    context.exists(storedTable(context, table), (row) =>
      terms.and(
        terms.or(...valuesOf(row).map((value) => namesCaller(context, value))),
        terms.not(isElsewhere(table, row)),
      ),
    ),
  );
  return { ...condition, formula: terms.and(condition.formula, terms.not(terms.or(...hasOwnRow))) };
}

/** Pairs each column that a cell's rule reads with the column of another table that holds the same tenant. */
function tenantColumns(cell: Cell, other: Relation): [number, number][] {
  const { table } = cell;
  const parentOf = ({ foreignKeys, uniqueKeys, oid }: Relation, index: number): Oid | undefined =>
    foreignKeys.find(({ columns }) => columns.join() === `${index}`)?.target ??
    (uniqueKeys.some(({ primary, columns }) => primary && columns.join() === `${index}`) ? oid : undefined);
  const read = new Set(conditionsOf(cell).flatMap(({ expr }) => [...columnsUsed(expr, ROW)]));
  return [...read].flatMap((ours) => {
    const column = table.columns[ours];
    if (!column || userRelationOf(column.name) === "owner") return [];
    const parent = parentOf(table, ours);
    const theirs = other.columns.findIndex(
      ({ name, type }, index) =>
        type === column.type && (parent === undefined ? name === column.name : parentOf(other, index) === parent),
    );
    return theirs < 0 ? [] : [[ours, theirs] as [number, number]];
  });
}

/** A caller who can choose their token's `role` or `sub` becomes someone else, so no cell is proved. */
export function checkTokenIdentity(verifier: CellVerifier): void {
  const { analysis } = verifier;
  const { opaque } = memoized(analysis, "token identity", () => ({ opaque: chosenIdentity(analysis) }));
  if (opaque) verifier.undecided.push({ path: null, cause: { kind: "opaque", opaque } });
}

function chosenIdentity(analysis: Analysis): OpaqueConstruct | null {
  const issuer = tokenIssuerOf(analysis.schema);
  if (!issuer || (issuer.hooks.length === 0 && !issuer.copied.has("role"))) return null;
  const { catalog } = analysis.schema;
  const others = [...(catalog.roles.get("authenticator")?.memberOf ?? [])].filter(
    (role) => role !== "authenticator" && !analysis.intent.callers.roles.includes(role),
  );
  const namedRoles = new Set(roleSetters(analysis.schema, issuer).flatMap((code) => code.match(QUOTED_WORD) ?? []));
  const becomesOther = (writer: EntryPoint): VerificationCondition => {
    const context = newContext(
      analysis,
      SIGNED_IN,
      [...issuer.sources].map((oid) => must(catalog.relations.get(oid))),
    );
    const { terms } = context;
    const { after, succeeds } = encodeSetup(context, [writer]);
    const claims = issuedClaims(context, issuer, after);
    const chosen = (key: string, test: (claim: Value) => Term): Term => {
      const claim = jsonText(context, claims(key));
      return hasOrigin(context, claim.term, "input") ? terms.and(terms.not(claim.isNull), test(claim)) : FALSE;
    };
    // The schema's own code may name the role, and leave to the caller only whether they get it.
    const isGiven = (name: string): Term => {
      const role = constant(context, TYPE.text, name);
      const claimIn = (state: State): Value => jsonText(context, issuedClaims(context, issuer, state)("role"));
      if (!namedRoles.has(name)) return FALSE;
      return terms.and(same(context, claimIn(after), role), terms.not(same(context, claimIn(INITIAL), role)));
    };
    const isOther = terms.or(
      ...others.map(isGiven),
      chosen("role", (role) =>
        terms.or(...others.map((name) => same(context, role, constant(context, TYPE.text, name)))),
      ),
      chosen("sub", (sub) => terms.not(same(context, sub, sessionOf(context).sub))),
    );
    return { context, formula: terms.and(isOther, succeeds) };
  };
  const writer = writersOf(analysis, issuer.sources, SIGNED_IN).find((entry) =>
    strangerMaySatisfy(() => becomesOther(entry), ordinaryRows(issuer.users)),
  );
  if (!writer) return null;
  const { name, location } = writer.kind === "call" ? writer.routine : writer.relation;
  return {
    what: "a chosen role or subject",
    location,
    routine: null,
    explanation: `Through ${name}, users may be able to choose the role or the sub of their next token, and so act as anyone. Keep what users write out of those two claims.`,
  };
}
