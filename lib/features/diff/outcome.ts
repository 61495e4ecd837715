/** The words that sum up a diff, wherever it is shown. */

import { count, listed } from "../../core/words";
import type { Access, Change, DiffAnswer, DiffReport, HarmKind } from "../../verify/compare/types";

export const WORST_FIRST: readonly Access[] = ["wider", "both", "unknown", "narrower", "same"];

export const ACCESS_MEANINGS: Readonly<Record<Access, string>> = {
  wider: "someone can now do what they couldn't",
  both: "some access is gained, and some is lost",
  unknown: "neither proved the same nor shown to differ",
  narrower: "some access is lost, and it is proved that none is gained",
  same: "proved to allow exactly what it did",
};

export function diffOutcome({ results, counts }: DiffReport): { access: Access; words: string } {
  if (results.length === 0) return { access: "unknown", words: "Nothing was compared" };
  if (counts.wider + counts.both > 0) return { access: "wider", words: "Access widens" };
  if (results.some(({ widens }) => widens === "unknown")) return { access: "unknown", words: "Not fully compared" };
  if (results.some(({ narrows }) => narrows === "yes")) return { access: "narrower", words: "Access only narrows" };
  return counts.unknown > 0
    ? { access: "narrower", words: "No access is gained" }
    : { access: "same", words: "Access is the same" };
}

/** Such as `2 wider, 6 same`. */
export function diffTally({ counts }: DiffReport): string {
  return WORST_FIRST.filter((access) => counts[access] > 0)
    .map((access) => `${counts[access]} ${access}`)
    .join(", ");
}

/** Says whether the access that is gained is harmful. Null if none is gained. */
export function harmOutcome({ results, harms }: DiffReport): { answer: DiffAnswer; words: string } | null {
  if (harms.length > 0) {
    const kinds = [...new Set(harms.map(({ kind }) => HARM_WORDS[kind]))];
    return { answer: "yes", words: `Harmful: someone gains ${listed(kinds)}.` };
  }
  const open = results.filter((cell) => cell.harms === "unknown").length;
  if (open > 0)
    return { answer: "unknown", words: `No harm was found, but ${count(open, "cell")} could not be decided.` };
  return results.some(({ widens }) => widens !== "no")
    ? {
        answer: "no",
        words: "Harmless: nobody gains access to others' existing rows, or to a secret or personal column.",
      }
    : null;
}

const HARM_WORDS: Readonly<Record<HarmKind, string>> = {
  secret: "access to a secret column",
  escalation: "a way to give themselves access",
  personal: "access to a personal column",
  rows: "access to existing rows that are not theirs",
};

/** The gains in cells that have no harm. A cell with harm is shown by that instead. */
export function otherGains({ changes, harms }: DiffReport): Change[] {
  return changes.filter(
    ({ direction, table, command }) =>
      direction === "wider" && !harms.some((harm) => harm.table === table && harm.command === command),
  );
}
