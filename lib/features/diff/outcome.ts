/** The words that sum up a diff, wherever it is shown. */
import type { Access, DiffReport } from "../../verify/compare/types";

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
