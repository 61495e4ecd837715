/** Several attacks with one cause, summed up. */

import type { NonEmpty } from "../../core/collections";
import { groupsOf } from "../../core/collections";
import type { Finding } from "../../core/types";
import { COMMANDS, SEVERITIES } from "../../core/types";
import { capitalised, code, listed } from "../../core/words";
import { type Attack, attackTitle, including } from "./attack";
import { whoseRow } from "./attack-description";
import { describeGain } from "./setup-steps";
import { VERBS } from "./words";

/** An attack, and the finding that tells it. */
export interface DescribedAttack {
  readonly attack: Attack;
  readonly finding: Finding;
}

/** Sorts a group so that its lead comes first: a problem before a question, then the most harmful, then the simplest. */
export function leadFirst<T extends DescribedAttack>(group: NonEmpty<T>): NonEmpty<T> {
  const ranks = ({ attack: { counterexample, exposed, harm }, finding }: DescribedAttack): number[] => [
    Number(finding.verdict === "UNKNOWN"),
    Number(counterexample.cause === "cascade" || counterexample.flow?.kind === "copy"),
    SEVERITIES.indexOf(finding.severity),
    Number(!counterexample.escalation),
    Number(whoseRow(counterexample) !== "other"),
    Number(exposed.length === 0),
    Number(harm.kind !== "sensitive-read" && harm.kind !== "changes-others"),
    Number(counterexample.violation.kind !== "row"),
    Number(counterexample.cell.command === "insert"),
    Number(counterexample.role !== "anon"),
  ];
  const ranked = group.map((one) => ({ one, rank: ranks(one).join("") }));
  const [lead = group[0], ...rest] = ranked.sort((a, b) => Number(a.rank) - Number(b.rank)).map(({ one }) => one);
  return [lead, ...rest];
}

export function byTable<T extends DescribedAttack>(group: readonly T[]): NonEmpty<T>[] {
  return groupsOf(group, ({ finding }) => finding.table ?? "");
}

/** What the attacks do to one table, with shared objects said once: `read and delete other people's notes, and add notes`. */
function accessesOf(group: readonly DescribedAttack[]): string[] {
  const parts = group
    .map(({ attack }) => attack)
    .sort((a, b) => COMMANDS.indexOf(a.counterexample.cell.command) - COMMANDS.indexOf(b.counterexample.cell.command))
    .map(({ access, counterexample }) => {
      const verb = VERBS[counterexample.cell.command];
      return access.startsWith(`${verb} `) ? { verb, object: access.slice(verb.length) } : { verb: access, object: "" };
    });
  // One adds rows "to" a table, and does all else to rows "in" it.
  const alike = groupsOf(parts, ({ object }) => object.replace(/^ rows to /, " rows in "));
  return alike.map(
    (same) =>
      listed([...new Set(same.map(({ verb }) => verb))]) + (same.find(({ verb }) => verb !== "add") ?? same[0]).object,
  );
}

/** The lead's headline, widened by what the same caller can do to the same rows. */
export function groupHeadline(group: NonEmpty<DescribedAttack>): string {
  const [{ attack: lead }] = group;
  const [ofTable = group] = byTable(group);
  const start = ({ counterexample }: Attack): string => describeGain(counterexample);
  const alike = ofTable.filter(({ attack }) => attack.actor.text === lead.actor.text && start(attack) === start(lead));
  const object = lead.access.slice(lead.access.indexOf(" "));
  const access = accessesOf(alike).find((merged) => merged.endsWith(object)) ?? lead.access;
  return attackTitle({ ...lead, access }, code);
}

/** One line for each table and caller, or on a single table for each kind of access. The lead attack's caller isn't repeated. */
export function consequencesOf(group: NonEmpty<DescribedAttack>): string[] {
  const lead = group[0].attack.actor.text;
  const tables = byTable(group);
  const lines = tables.flatMap((ofTable) =>
    groupsOf(ofTable, ({ attack }) => attack.actor.text).flatMap((same) => {
      const who = same[0].attack.actor.text;
      const exposed = same.flatMap(({ attack }) => attack.exposed);
      const accesses = accessesOf(same).map((access, index) =>
        index === 0 ? access + including({ exposed }, code) : access,
      );
      return (tables.length > 1 ? [accesses.join(", and ")] : accesses).map((what) =>
        capitalised(who === lead ? what : `${who} can ${what}`),
      );
    }),
  );
  return lines.length > 1 ? lines : [];
}
