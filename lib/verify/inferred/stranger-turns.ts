/**
 * Whether a stranger can turn a branch of a rule TRUE by a write. The cells of a large schema share a few branches, such
 * as a membership test, so the search runs once for each branch, and a cell searches only where that finds something.
 */

import { isDisputed } from "../checks/answers";
import { type RuleBranch, writeTurnsBranch } from "../checks/branch-turns";
import { budgetOf } from "../checks/budget";
import { type CellQuery, CellVerifier } from "../checks/cell-verifier";
import type { CellCondition } from "../checks/condition";
import { memoized } from "../checks/memo";
import type { Chain } from "../checks/setup";
import { refuteBranch, sharedBranches } from "../checks/turns";
import type { Analysis, Cell, CheckOutcome } from "../checks/types";
import type { SoftKind } from "../encode/context";
import type { EntryPoint } from "../routes/entry-points";
import { pursue } from "./pursue";

/** Ends a screening at the first query that is neither proved nor ruled out. */
class MayTurn extends Error {}

/** Follows a goal as a cell's verifier does, but replays nothing. */
class Screening extends CellVerifier {
  override async attack(query: CellQuery<CellCondition>, required: readonly SoftKind[] = []): Promise<CheckOutcome> {
    const outcome = this.prove(query, required);
    if (!outcome || outcome.kind === "open") throw new MayTurn();
    return outcome;
  }
}

/** Whether the write is out of a stranger's reach for every branch of `rule`. If so, the verifier is told on what terms. */
export async function rulesOutTurn(
  verifier: CellVerifier,
  rule: Cell,
  write: EntryPoint,
  role: string,
): Promise<boolean> {
  const { analysis, cell } = verifier;
  const branches = budgetOf(analysis).isLargeSchema ? sharedBranches(analysis, rule, write) : null;
  const path = { kind: "escalation", first: write, second: null } as const;
  const proofs: CheckOutcome[] = [];
  const screenings: CellVerifier[] = [];
  for (const branch of branches ?? []) {
    const proof = refuteBranch(verifier, branch, write, role, path);
    const screening = proof ? null : await screened(analysis, branch, write, role);
    if (proof) proofs.push(proof);
    else if (!screening || screening.assumed.some((access) => isDisputed(analysis.intent, cell, access))) return false;
    else screenings.push(screening);
  }
  if (screenings.length === 0) return false;
  for (const proof of proofs)
    verifier.record({ path, role }, proof, { kind: "turns-rule", entry: write, table: cell.table });
  for (const { assumed, assumptions, closed, scripts, touched } of screenings) {
    verifier.assumed.push(...assumed);
    verifier.assumptions.push(...assumptions);
    verifier.closed.push(...closed);
    verifier.scripts.push(...scripts);
    for (const oid of touched) verifier.touched.add(oid);
  }
  return true;
}

/** The finished search, or null if a stranger may be able to turn the branch. */
function screened(
  analysis: Analysis,
  branch: RuleBranch,
  write: EntryPoint,
  role: string,
): Promise<CellVerifier | null> {
  const { ownership } = branch.cell.intent;
  // Which roles count as a tenant's own depends on how the table is owned.
  const subject = [analysis.routes.positionOf(write), role, ownership?.identity, ownership?.through, branch.shape];
  return memoized(analysis, `screening ${budgetOf(analysis).round.share} ${subject}`, async () => {
    const screening = new Screening(analysis, branch.cell);
    screening.touched.clear();
    const path = { kind: "escalation", first: write, second: null } as const;
    const encode = (chain: Chain): CellCondition => writeTurnsBranch(analysis, branch, write, role, chain);
    try {
      await pursue(screening, { name: "stranger turns", path, steps: [write], role, encode });
    } catch (error) {
      if (error instanceof MayTurn) return null;
      throw error;
    }
    return screening.open ? null : screening;
  });
}
