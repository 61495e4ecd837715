/** Queries about whether some writes can turn a cell's rule TRUE, whatever step then reaches the row. */

import { isUnbounded } from "../../program/ir/effect-summary";
import { tableName } from "../../schema/catalog/lookup";
import { changesClaims } from "../encode/token-issuer";
import type { EntryPoint } from "../routes/entry-points";
import type { VerificationCondition } from "../solve";
import { branchesOf, type RuleBranch, summaryTurnsBranch, writesBearingOn, writeTurnsBranch } from "./branch-turns";
import { budgetOf } from "./budget";
import type { CellQuery } from "./cell-verifier";
import { CellVerifier } from "./cell-verifier";
import { newContext } from "./condition";
import { conditionsOf, tablesDeciding, turnsRule } from "./escalation";
import type { TurnKind } from "./forgery";
import { memoized } from "./memo";
import type { AttackPath, ProofGoal } from "./proof";
import { OVER_BUDGET } from "./query";
import type { Chain } from "./setup";
import { encodeSetup, NO_SETUP } from "./setup";
import type { Analysis, Cell, CheckOutcome } from "./types";

type Proof = Extract<CheckOutcome, { kind: "proved" }>;

/** What tells the queries about one list of steps apart. */
export function variantOf({ otherRole, otherWrites, turnedBy, forges, isUnwitting }: Chain): string {
  return [otherRole, otherWrites?.join("+"), turnedBy, forges, isUnwitting].join();
}

/**
 * Null if the write, after the steps `before` it, may turn the rule TRUE. Select and delete judge only the row that is
 * there, so under one rule they share the query.
 */
export function refuteTurn(
  verifier: CellVerifier,
  cell: Cell,
  write: EntryPoint,
  role: string,
  path: AttackPath,
  before: Chain = NO_SETUP,
  asks: TurnKind = "unmeant",
): CheckOutcome | null {
  const { analysis } = verifier;
  const { table, command } = cell;
  const isAlone = before.steps.length === 0;
  const shared =
    (isAlone && asks === "unmeant" && !before.otherRole ? refuteBranches(verifier, cell, write, role, path) : null) ??
    (isAlone && write.kind === "call" ? refuteWrites(verifier, cell, write, before.otherRole ?? role, path) : null);
  if (shared) return shared;
  if (write.kind === "call" && verifier.isSpent) return OVER_BUDGET;
  const steps = [...before.steps, write];
  const conditions = conditionsOf(cell).map(({ sql }) => sql);
  const name = `turns ${asks} ${variantOf(before)} ${conditions.join(" | ")}`;
  const positions = steps.map((step) => analysis.routes.positionOf(step));
  const key = `${budgetOf(analysis).round.share} ${name} ${table.oid} ${command === "select" ? "delete" : command} ${positions.join()} ${role}`;
  const { outcome, touched } = memoized(analysis, key, () => {
    const own = new CellVerifier(analysis, cell);
    own.undecided.push(...verifier.undecided);
    const encode = (): VerificationCondition => turnsRule(analysis, cell, write, role, before, asks);
    const answer = own.prove({ name, path, steps, role, encode });
    verifier.spend(own.spent.before);
    return { outcome: answer, touched: own.touched };
  });
  for (const oid of touched) verifier.touched.add(oid);
  return outcome;
}

/** Asks whether a write can turn the rule TRUE in a way that isn't meant, and records the answer unless it can. */
export function provesNoTurn(
  verifier: CellVerifier,
  cell: Cell,
  write: EntryPoint,
  role: string,
  path: AttackPath,
  before: Chain = NO_SETUP,
): boolean {
  const outcome = refuteTurn(verifier, cell, write, role, path, before);
  const goal: ProofGoal =
    path.kind === "chain" ? { kind: "breaks-rule", path } : { kind: "turns-rule", entry: write, table: cell.table };
  if (outcome) verifier.record({ path, role }, outcome, goal);
  return outcome !== null;
}

/** The branches of a rule about which cells can share what a write does. Null if they can't. */
export function sharedBranches(analysis: Analysis, cell: Cell, write: EntryPoint): RuleBranch[] | null {
  const branches = isUnbounded(write.effects) || write.effects.setsSession ? null : branchesOf(analysis, cell);
  return branches?.filter((branch) => writesBearingOn(analysis, branch, write).writes.size > 0) ?? null;
}

/** The proof that a write turns no branch of the rule. Null if there is none. */
function refuteBranches(
  verifier: CellVerifier,
  cell: Cell,
  write: EntryPoint,
  role: string,
  path: AttackPath,
): Proof | null {
  const branches = sharedBranches(verifier.analysis, cell, write);
  if (!branches) return null;
  const proofs: Proof[] = [];
  for (const branch of branches) {
    const proof = refuteBranch(verifier, branch, write, role, path);
    if (!proof) return null;
    proofs.push(proof);
  }
  return {
    kind: "proved",
    smtlib: proofs.flatMap(({ smtlib }) => smtlib ?? []).join("") || null,
    assumptions: proofs.flatMap(({ assumptions }) => assumptions),
  };
}

/** The proof that a write doesn't turn one branch. Null if there is none. */
export function refuteBranch(
  verifier: CellVerifier,
  branch: RuleBranch,
  write: EntryPoint,
  role: string,
  path: AttackPath,
): Proof | null {
  const { analysis } = verifier;
  const summary = writesBearingOn(analysis, branch, write);
  const query = { path, role, steps: [write] };
  const writes = [...summary.writes].map(([oid, kinds]) => [oid, kinds.delete, [...kinds.update].sort()]);
  const isSummarised =
    ![...summary.writes.values()].some(({ insert }) => insert) && !changesClaims(analysis.schema, summary);
  return (
    (isSummarised
      ? sharedProof(verifier, branch.cell, `${JSON.stringify(writes)} ${branch.shape}`, {
          ...query,
          name: "summary turns",
          encode: () => summaryTurnsBranch(analysis, branch, summary, role),
        })
      : null) ??
    sharedProof(verifier, branch.cell, `${analysis.routes.positionOf(write)} ${branch.shape}`, {
      ...query,
      name: "write turns",
      encode: () => writeTurnsBranch(analysis, branch, write, role),
    })
  );
}

/** The proof that a call changes nothing for this role, as one that turns visitors away doesn't. */
function refuteWrites(
  verifier: CellVerifier,
  cell: Cell,
  call: EntryPoint,
  role: string,
  path: AttackPath,
): Proof | null {
  const { analysis } = verifier;
  const deciding = [...tablesDeciding(analysis, cell)]
    .sort((a, b) => a - b)
    .flatMap((oid) => analysis.schema.catalog.relations.get(oid) ?? []);
  const name = `changes ${deciding.map(tableName).join()}`;
  const encode = (): VerificationCondition => {
    const context = newContext(analysis, role, deciding);
    const { after, succeeds } = encodeSetup(context, [call], { next: [] });
    return {
      context,
      formula: context.terms.and(succeeds, context.terms.or(...after.changes.map(({ guard }) => guard))),
    };
  };
  const key = `${name} ${analysis.routes.positionOf(call)}`;
  return sharedProof(verifier, cell, key, { name, path, steps: [call], role, encode });
}

/** A proof that all cells with the same `key` share. Null if there is none. */
function sharedProof(
  { analysis, touched }: CellVerifier,
  cell: Cell,
  key: string,
  query: CellQuery<VerificationCondition>,
): Proof | null {
  const shared = memoized(analysis, `shared ${budgetOf(analysis).round.share} ${query.role} ${key}`, () => {
    const own = new CellVerifier(analysis, cell);
    own.touched.clear();
    return { outcome: own.prove(query), touched: own.touched };
  });
  if (shared.outcome?.kind !== "proved") return null;
  for (const oid of shared.touched) touched.add(oid);
  return shared.outcome;
}
