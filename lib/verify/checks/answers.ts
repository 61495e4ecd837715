/** The owner's answers to questions, which the intent keeps under `[@answers]`. */

import { must } from "../../core/unreachable";
import { answerKey } from "../../program/intent/answers";
import type { Intent } from "../../program/intent/types";
import { columnOf } from "../encode/rows";
import type { AssumedAccess, Judgement } from "../inferred/types";
import { entryKey } from "../routes/entry-points";
import type { CellVerifier, JudgedAttack } from "./cell-verifier";
import type { Cell, Counterexample } from "./types";

/** The key under which the intent answers the question about an attack. It changes if the access does. */
export function questionKey({ counterexample, harm }: JudgedAttack): string {
  const { cell, entry, escalation, role, violation, columns } = counterexample;
  const policy = escalation ? escalation.policy : counterexample.policy;
  const subject = [
    harm.isProblem ? harm.was : harm.kind,
    entryKey(escalation?.entry ?? entry),
    role,
    policy && [policy.name, policy.using?.sql, policy.withCheck?.sql],
    violation.kind === "protected" && columns.map((index) => columnOf(cell.table, index).name),
  ];
  return answerKey(cell.table, cell.command, JSON.stringify(subject));
}

/** The key under which the intent disputes an assumption about a cell. */
export function assumptionKey(
  { table, command }: Pick<Cell, "table" | "command">,
  { kind, subject }: AssumedAccess,
): string {
  return answerKey(table, command, JSON.stringify(["assumed", kind, subject]));
}

export function isDisputed({ answers }: Intent, cell: Pick<Cell, "table" | "command">, access: AssumedAccess): boolean {
  return answers.get(assumptionKey(cell, access)) === false;
}

/**
 * Adds an attack to its cell, and says whether it did. A "no" makes a question a problem, and a "yes" takes its access
 * as meant. No answer excuses a problem.
 */
export function addAttack(verifier: CellVerifier, counterexample: Counterexample, harm: Judgement): boolean {
  const attack = { counterexample, harm };
  const answer = harm.isProblem ? undefined : verifier.analysis.intent.answers.get(questionKey(attack));
  if (answer === true) {
    verifier.accepted.push(attack);
    const { entry, escalation, role } = counterexample;
    verifier.assumptions.push({
      kind: "answered",
      entry: escalation?.entry ?? entry,
      role,
      policy: (escalation ?? counterexample).policy?.name ?? null,
    });
    return false;
  }
  const added: JudgedAttack =
    answer === false ? { counterexample, harm: { isProblem: true, kind: "refused", was: harm.kind } } : attack;
  const known = verifier.attacks.findIndex((other) => causeOf(other) === causeOf(added));
  if (known < 0) verifier.attacks.push(added);
  else if (rank(added) > rank(must(verifier.attacks[known]))) verifier.attacks[known] = added;
  verifier.onAttack?.();
  return true;
}

/** Attacks on a cell that one change to the schema would stop have the same cause. */
function causeOf({ counterexample: { entry, escalation, policy, violation, columns }, harm }: JudgedAttack): string {
  const isOnAuthor = harm.kind === "forgery" || harm.kind === "names-another";
  const column = violation.kind === "protected" && !isOnAuthor ? harm.isProblem || columns[0] : null;
  return JSON.stringify([entryKey(escalation?.entry ?? entry), (escalation ?? { policy }).policy?.name, column]);
}

/** Of two attacks with one cause, a problem is kept before a question, and then one in fewer steps. */
function rank({ harm, counterexample }: JudgedAttack): number {
  return Number(harm.isProblem) * 10 - counterexample.setup.length;
}
