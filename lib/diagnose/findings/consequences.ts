/** Several attacks with one cause, summed up. */
import type { NonEmpty } from "../../core/collections";
import { groupsOf } from "../../core/collections";
import type { Finding } from "../../core/types";
import { COMMANDS, SEVERITIES } from "../../core/types";
import { capitalised, code, listed } from "../../core/words";
import { type Attack, headline, including } from "./attack";
import { firstDeedOf, whoseRow } from "./deed";
import { looksPrivate } from "./sensitive";
import { VERBS } from "./words";

/** An attack, and the finding that tells it. */
export interface Told {
  readonly attack: Attack;
  readonly finding: Finding;
}

/** The most telling first: a fault before a doubt, then the most harmful, then the easiest to picture. */
export function leadFirst<T extends Told>(group: NonEmpty<T>): NonEmpty<T> {
  const ranks = ({ attack: { breach, exposed }, finding }: Told): number[] => [
    Number(finding.verdict === "UNKNOWN"),
    SEVERITIES.indexOf(finding.severity),
    Number(!breach.escalation),
    Number(whoseRow(breach) !== "other"),
    Number(exposed.length === 0),
    Number(!looksPrivate(breach.cell.table)),
    Number(breach.violation.kind !== "row"),
    Number(breach.cell.command === "insert"),
    Number(breach.role !== "anon"),
  ];
  const ranked = group.map((told) => ({ told, rank: ranks(told).join("") }));
  const [lead = group[0], ...rest] = ranked.sort((a, b) => Number(a.rank) - Number(b.rank)).map(({ told }) => told);
  return [lead, ...rest];
}

export function byTable<T extends Told>(group: readonly T[]): NonEmpty<T>[] {
  return groupsOf(group, ({ finding }) => finding.table ?? "");
}

/** Deeds on one table, with shared objects said once: `read and delete other people's notes, and add notes`. */
function deedsOf(group: readonly Told[]): string[] {
  const parts = group
    .map(({ attack }) => attack)
    .sort((a, b) => COMMANDS.indexOf(a.breach.cell.command) - COMMANDS.indexOf(b.breach.cell.command))
    .map(({ deed, breach }) => {
      const verb = VERBS[breach.cell.command];
      return deed.startsWith(`${verb} `) ? { verb, object: deed.slice(verb.length) } : { verb: deed, object: "" };
    });
  // One adds rows "to" a table, and does all else to rows "in" it.
  const alike = groupsOf(parts, ({ object }) => object.replace(/^ rows to /, " rows in "));
  return alike.map(
    (same) => listed(same.map(({ verb }) => verb)) + (same.find(({ verb }) => verb !== "add") ?? same[0]).object,
  );
}

/** The lead's headline, widened by what the same caller can do to the same rows. */
export function groupHeadline(group: NonEmpty<Told>): string {
  const [{ attack: lead }] = group;
  const [ofTable = group] = byTable(group);
  const start = ({ breach }: Attack): string => firstDeedOf(breach, breach.cell.table);
  const alike = ofTable.filter(({ attack }) => attack.actor.text === lead.actor.text && start(attack) === start(lead));
  const object = lead.deed.slice(lead.deed.indexOf(" "));
  const deed = deedsOf(alike).find((merged) => merged.endsWith(object)) ?? lead.deed;
  return headline({ ...lead, deed }, code);
}

/** One line for each table and caller, or on a single table for each deed. The caller goes unsaid where it is the lead's. */
export function consequencesOf(group: NonEmpty<Told>): string[] {
  const lead = group[0].attack.actor.text;
  const tables = byTable(group);
  const lines = tables.flatMap((ofTable) =>
    groupsOf(ofTable, ({ attack }) => attack.actor.text).flatMap((same) => {
      const who = same[0].attack.actor.text;
      const exposed = same.flatMap(({ attack }) => attack.exposed);
      const deeds = deedsOf(same).map((deed, index) => (index === 0 ? deed + including({ exposed }, code) : deed));
      return (tables.length > 1 ? [deeds.join(", and ")] : deeds).map((what) =>
        capitalised(who === lead ? what : `${who} can ${what}`),
      );
    }),
  );
  return lines.length > 1 ? lines : [];
}
