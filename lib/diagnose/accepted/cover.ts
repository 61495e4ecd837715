/** Whether access that was accepted earlier covers what a finding shows now. It needs no engine, so the page can use it. */

import type { Command, Finding, FindingAccess } from "../../core/types";
import { code, listed } from "../../core/words";

/** The access that a problem or a question shows, with its cell and its caller's role. */
export interface AccessRecord extends Omit<FindingAccess, "is_owned"> {
  readonly table: string;
  readonly command: Command;
  readonly role: string;
  readonly as: "problem" | "question";
}

export type AccessCoverage<T> =
  | { readonly status: "accepted"; readonly by: readonly T[] }
  /** `how` says in what way it exceeds the nearest accepted access. */
  | { readonly status: "worse"; readonly nearest: T; readonly how: string }
  | { readonly status: "new" };

const WIDEST_FIRST: readonly FindingAccess["who"][] = ["visitor", "any user", "related user"];

/** Null for a notice. */
export function recordOf({ table, command, role, verdict, access }: Finding): AccessRecord | null {
  if (!access || table === null || role === null) return null;
  const { is_owned: _, ...rest } = access;
  // An attack on a table's policies has no command, and is recorded as a read.
  return { table, command: command ?? "select", role, as: verdict === "UNKNOWN" ? "question" : "problem", ...rest };
}

/**
 * Judges each record against the accepted ones. An accepted view, function or first step that no record names any more
 * may stand for one that is new, so that renaming it changes nothing.
 */
export function coverageOf<T extends AccessRecord>(
  records: readonly AccessRecord[],
  accepted: readonly T[],
): AccessCoverage<T>[] {
  const inUse = (entry: T): boolean => records.some((one) => isSameCell(one, entry) && one.through === entry.through);
  const renamed = new Map<T, string>();
  const routeOf = (entry: T): string | null => renamed.get(entry) ?? entry.through;

  const judge = (record: AccessRecord): AccessCoverage<T> => {
    const rivals = accepted
      .filter((entry) => isSameCell(entry, record) && (entry.effect === "fails") === (record.effect === "fails"))
      .map((entry) => ({ entry, excesses: excessesOver({ ...entry, through: routeOf(entry) }, record) }))
      .sort((a, b) => a.excesses.length - b.excesses.length);
    const by = rivals.filter(({ excesses }) => excesses.length === 0).map(({ entry }) => entry);
    const columns = record.columns.filter((column) => !by.some((entry) => coversColumn(entry, record, column)));
    if (by.length > 0 && columns.length === 0) return { status: "accepted", by };
    const [nearest] = rivals;
    if (!nearest) return { status: "new" };
    const verb = record.command === "select" ? "reveals" : "sets";
    const added = by.length > 0 ? columns : columns.filter((column) => !coversColumn(nearest.entry, record, column));
    const more = [...nearest.excesses, ...(added.length > 0 ? [`it also ${verb} ${listed(added.map(code))}`] : [])];
    return { status: "worse", nearest: nearest.entry, how: more.join(", and ") };
  };

  return records.map((record) => {
    const first = judge(record);
    const { through } = record;
    if (first.status !== "worse" || through === null) return first;
    const former = accepted.find(
      (entry) =>
        isSameCell(entry, record) &&
        entry.through !== null &&
        !inUse(entry) &&
        !renamed.has(entry) &&
        excessesOver({ ...entry, through }, record).length === 0,
    );
    if (!former) return first;
    renamed.set(former, through);
    return judge(record);
  });
}

function isSameCell(a: AccessRecord, b: AccessRecord): boolean {
  return a.table === b.table && a.command === b.command;
}

/** Whether any user may do anything that the command can, to every row. */
function isWideOpen({ effect, through, where, who }: AccessRecord): boolean {
  return effect === "rows" && through === null && where === null && who !== "related user";
}

function coversColumn(entry: AccessRecord, record: AccessRecord, column: string): boolean {
  return entry.columns.includes(column) || (record.effect === "columns" && isWideOpen(entry));
}

/** The ways in which `record` goes beyond `entry`, columns aside. */
function excessesOver(entry: AccessRecord, record: AccessRecord): string[] {
  if (record.effect === "fails") return [];
  const excesses: string[] = [];
  // Whoever is signed in can sign out, so a visitor's access is everyone's.
  const isOtherRole = entry.who !== "visitor" && record.who !== "visitor" && entry.role !== record.role;
  if (isOtherRole) excesses.push(`the role ${code(record.role)} can now do it`);
  else if (WIDEST_FIRST.indexOf(record.who) < WIDEST_FIRST.indexOf(entry.who))
    excesses.push(`${record.who === "visitor" ? "a signed-out visitor" : "any user"} can now do it`);
  if (entry.as === "question" && record.as === "problem") excesses.push("it was a question and is now a problem");
  if (isWideOpen(entry)) return excesses;

  if (entry.effect !== record.effect) excesses.push("it is another kind of write");
  else if (entry.through !== record.through)
    excesses.push(
      record.through === null ? "a plain statement now does it" : `${code(record.through)} now does it too`,
    );
  else if (!implies(record.where, entry.where))
    excesses.push(record.where === null ? "it now reaches every row" : "the policy's condition has changed");
  return excesses;
}

/** Whether each disjunct of `narrow` has all the tests of some disjunct of `wide`. Null is TRUE. */
function implies(narrow: AccessRecord["where"], wide: AccessRecord["where"]): boolean {
  if (wide === null) return true;
  return (narrow ?? [[]]).every((tests) => wide.some((needed) => needed.every((test) => tests.includes(test))));
}
