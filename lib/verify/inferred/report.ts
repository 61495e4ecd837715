/** Adds an attack to its cell, unless the app's own sign-up rules out the state that it needs. */

import { relationOf } from "../../schema/catalog/lookup";
import { addAttack } from "../checks/answers";
import type { CellVerifier } from "../checks/cell-verifier";
import type { Analysis, Counterexample } from "../checks/types";
import { columnOf } from "../encode/rows";
import { harmOf } from "./harm";
import type { AttackGoal, Reached } from "./pursue";
import { probeOf } from "./pursue";
import { isRuledOutBySignUp, signUpEntry, startsWithSignUp } from "./sign-up";
import { isProfile } from "./stranger";
import type { Judgement } from "./types";
import { question } from "./types";

export function report(verifier: CellVerifier, goal: AttackGoal, reached: Reached, harm?: Judgement): void {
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
  // Chains to a privilege were already checked against sign-up's rows. An attacker with rows beyond a profile isn't new.
  const isNewUser =
    !escalation?.privilege && !approach.tie && needs.ownRows.every(isProfile) && !startsWithSignUp(goal);
  const isOnOwnRow = counterexample.violation.kind === "protected" && cell.command === "update";
  const isRuledOut =
    judged.isProblem &&
    !counterexample.relaxed.has("no-secret") &&
    (isMadeBySignUp(analysis, counterexample) ||
      (isNewUser &&
        !isOnOwnRow &&
        isRuledOutBySignUp(
          analysis,
          goal.role,
          approach.chain,
          involved.map(({ oid }) => oid),
          (chain) => probeOf(verifier, goal, chain),
        )));
  addAttack(verifier, { ...counterexample, cell }, isRuledOut ? question("ruled-out-state") : judged);
}

/** Whether the attack adds another user's one row of a table, which their sign-up has already made. */
function isMadeBySignUp(analysis: Analysis, { cell: { table, command }, witness }: Counterexample): boolean {
  const { catalog } = analysis.schema;
  if (command !== "insert" || !signUpEntry(analysis)?.effects.writes.get(table.oid)?.insert) return false;
  const isPerAccount = (column: number | null): boolean =>
    column !== null &&
    table.foreignKeys.some(
      ({ columns, target }) => columns[0] === column && relationOf(catalog, target).schema === "auth",
    ) &&
    ![null, undefined, witness.session.claims?.sub].includes(witness.returned.rows[0]?.[columnOf(table, column).name]);
  return table.uniqueKeys.some(({ columns }) => columns.length === 1 && isPerAccount(columns[0] ?? null));
}
