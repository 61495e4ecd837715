/** The judgements that take more than one cell. Each returns the verifiers that it changed. */

import { groupBy, groupsOf } from "../../core/collections";
import { isFiles } from "../../schema/catalog/lookup";
import type { CellVerifier, JudgedAttack } from "../checks/cell-verifier";
import type { Counterexample } from "../checks/types";
import { entryKey } from "../routes/entry-points";
import { problem } from "./types";

/** Where strangers can change every row, the table has no protection at all, so reading and adding aren't questions. */
export function judgeUnprotected(verifiers: readonly CellVerifier[]): CellVerifier[] {
  return groupsOf(verifiers, ({ cell }) => cell.table).flatMap((ofTable) => {
    const isPlain = ({ entry, setup, cell, relaxed }: Counterexample): boolean =>
      setup.length === 0 && entry.kind === "statement" && entry.relation === cell.table && !relaxed.has("stranger");
    const rewrites = ofTable
      .flatMap(({ attacks }) => attacks)
      .filter(({ harm, counterexample }) => harm.kind === "changes-others" && isPlain(counterexample))
      .map(({ counterexample }) => counterexample);
    const isOpen = ({ counterexample, harm }: JudgedAttack): boolean =>
      ["owned-read", "unidentified-read", "insert", "names-another"].includes(harm.kind) &&
      isPlain(counterexample) &&
      rewrites.some(
        ({ role, witness }) =>
          (role === "anon" || role === counterexample.role) &&
          (witness.row.bucket_id === undefined || !isFiles(counterexample.cell.table)),
      );
    return ofTable.filter((verifier) => {
      const changes = verifier.attacks.some(isOpen);
      verifier.attacks = verifier.attacks.map((attack) =>
        isOpen(attack) ? { ...attack, harm: problem("unprotected") } : attack,
      );
      return changes;
    });
  });
}

/** The write that starts an escalation is a fault of its own cell too. */
export function blameWrites(verifiers: readonly CellVerifier[]): CellVerifier[] {
  const problems = verifiers
    .flatMap(({ attacks }) => attacks)
    .filter(({ harm, counterexample }) => harm.isProblem && counterexample.escalation);
  const byTable = groupBy(problems, ({ counterexample }) => counterexample.escalation?.table);
  return verifiers.filter((verifier) => {
    const { table, command, intent } = verifier.cell;
    const starting = (byTable.get(table) ?? []).filter(({ counterexample: { escalation } }) => {
      const entry = escalation?.entry;
      return entry?.kind === "statement" && entry.relation === table && entry.command === command;
    });
    const [first] = starting;
    const isOwnFault = verifier.attacks.some(({ harm }) => harm.isProblem);
    if (!first || isOwnFault || intent.rules[command].source === "declared") return false;
    verifier.enabled.push(first);
    // That the user can set the column is no longer a question.
    verifier.attacks = verifier.attacks.filter(({ harm }) => harm.kind !== "own-column");
    return true;
  });
}

/** A view, function or escalation that is a problem for one table is no question for the other owned rows that it opens. */
export function judgeSharedCauses(verifiers: readonly CellVerifier[]): CellVerifier[] {
  const causeOf = ({ counterexample: { entry, escalation, role } }: JudgedAttack): string | null => {
    const isIndirect = entry.kind === "call" || (entry.kind === "statement" && entry.relation.view !== null);
    return escalation || isIndirect
      ? JSON.stringify([entryKey(escalation?.entry ?? entry), escalation?.policy?.name, role, escalation === null])
      : null;
  };
  const faulty = new Set(verifiers.flatMap(({ attacks }) => attacks.filter(({ harm }) => harm.isProblem).map(causeOf)));
  faulty.delete(null);
  const follows = (attack: JudgedAttack): boolean =>
    ["owned-read", "insert", "names-another", "open-join"].includes(attack.harm.kind) && faulty.has(causeOf(attack));
  return verifiers.filter((verifier) => {
    if (!verifier.cell.intent.ownership || !verifier.attacks.some(follows)) return false;
    verifier.attacks = verifier.attacks.map((attack) =>
      follows(attack) ? { ...attack, harm: problem("unprotected") } : attack,
    );
    return true;
  });
}
