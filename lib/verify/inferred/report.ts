/** Adds an attack to its cell, unless the app's own sign-up rules out the state that it needs. */

import { addAttack } from "../checks/answers";
import type { CellVerifier } from "../checks/cell-verifier";
import { harmOf } from "./harm";
import type { Goal, Reached } from "./pursue";
import { isRuledOutBySignUp, startsWithSignUp } from "./sign-up";
import { isProfile } from "./stranger";
import type { Harm } from "./types";
import { question } from "./types";

export function report(verifier: CellVerifier, goal: Goal, reached: Reached, harm?: Harm): void {
  const { analysis, cell } = verifier;
  const { counterexample, approach } = reached;
  const { needs, escalation } = counterexample;
  const judged = harm ?? harmOf(analysis, reached);
  const inserted = cell.command === "insert" ? [cell.table] : [];
  const involved = [
    ...needs.ownRows,
    ...needs.missingRows,
    ...inserted,
    ...(escalation?.table ? [escalation.table] : []),
  ];
  // The ways to a privilege have been through this test, and a user who has other rows isn't a new one.
  const isNewUser =
    !escalation?.privilege && !approach.tie && needs.ownRows.every(isProfile) && !startsWithSignUp(goal);
  const isOnOwnRow = counterexample.violation.kind === "protected" && cell.command === "update";
  const isRuledOut =
    judged.isProblem &&
    isNewUser &&
    !isOnOwnRow &&
    !counterexample.relaxed.has("no-secret") &&
    isRuledOutBySignUp(
      analysis,
      goal.role,
      approach.chain,
      involved.map(({ oid }) => oid),
      goal.encode,
    );
  addAttack(verifier, { ...counterexample, cell }, isRuledOut ? question("ruled-out-state") : judged);
}
