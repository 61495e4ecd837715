/** What the search tells about one finding: the remedies that fix it, or those that were tried and why they failed. */

import { must } from "../../core/unreachable";
import type { Analysis } from "../../verify/checks/types";
import type { Choice } from "./choice";
import { cellOfSubject, type Remedy } from "./remedy";
import type { Resolution } from "./solution";
import { targetsOf } from "./sql/migration";
import { dependenciesOfTable } from "./verify/dependency-layers";
import type { FixOutcome, FixTarget } from "./verify/outcome";

export interface SearchEnd {
  readonly original: Analysis;
  readonly choices: readonly Choice[];
  /** The verified choices' remedies, with all that they were found to give up and to open. */
  readonly told: ReadonlyMap<Choice, Remedy>;
  readonly firstRank: (choice: Choice) => number;
  /** Why the choices that are still in the migration are not verified. */
  readonly interruption: string | null;
}

/** `outcome` is that of the verified migration, if there is one. */
export function resolutionOf(
  { original, choices, told, firstRank, interruption }: SearchEnd,
  target: FixTarget,
  outcome: FixOutcome | undefined,
): Resolution {
  const own = choices.filter(({ targets }) => targets.has(target));
  const applied = own.filter(({ rank }) => rank !== null);
  if (outcome?.kind === "fixed")
    return {
      kind: "proved",
      retry: outcome.retry,
      remedies: (applied.length > 0 ? applied : fixersOf(original, choices, target)).map((choice) =>
        must(told.get(choice)),
      ),
    };
  const failed = own.find(({ rank, obstacle }) => rank === null && obstacle !== null);
  const hasRemedy = own.some(({ cause }) => cause.at(0));
  // A finding with no remedy of its own may still be helped by those of others.
  const helpers =
    hasRemedy || !outcome || outcome.kind !== "remains" || !outcome.isUnproved
      ? []
      : fixersOf(original, choices, target);
  const error = own.find(({ cause }) => cause.error)?.cause.error;
  return {
    kind: "advice",
    remedies: [...own, ...helpers].flatMap((choice) => choice.cause.at(choice.rank ?? firstRank(choice)) ?? []),
    obstacle:
      (applied.length > 0 ? interruption : null) ??
      failed?.obstacle ??
      (error ? `Hedgerow failed while writing a fix: ${error}` : null) ??
      (hasRemedy || helpers.length > 0 ? outcome?.why : null) ??
      "Hedgerow knows no change that closes this route.",
  };
}

/** The choices responsible for a finding that was fixed by other findings' remedies. */
function fixersOf(original: Analysis, choices: readonly Choice[], { subject }: FixTarget): Choice[] {
  const keys = new Set(dependenciesOfTable(original, cellOfSubject(subject).table).layers.flat());
  return choices.filter(
    (choice) => choice.rank !== null && [...targetsOf(original, choice.remedy)].some((key) => keys.has(key)),
  );
}
