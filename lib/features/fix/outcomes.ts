/**
 * What became of each finding, as far as the rounds have looked. A finding with no outcome is presumed fixed, until the
 * migration is checked whole.
 */

import type { Analysis } from "../../verify/checks/types";
import type { Choice } from "./choice";
import { cellOfSubject } from "./remedy";
import { dependenciesOfTable } from "./verify/dependency-layers";
import type { FixOutcome, FixTarget } from "./verify/outcome";
import { cellKey } from "./verify/patch-verifier";

/** How many of a cause's cells a round rechecks. A remedy that mends a few tends to mend all. */
const SAMPLED_CELLS = 2;
/** A larger sample costs about as much as the whole check, which follows anyway. */
const MAX_SAMPLE = 80;

/** A quick pass over some cells follows no foreign key's action. */
export function isSeenByQuickPass({ subject }: FixTarget): boolean {
  return subject.kind !== "counterexample" || subject.counterexample.cause !== "cascade";
}

export class Outcomes extends Map<FixTarget, FixOutcome> {
  isFixed(target: FixTarget): boolean {
    return (this.get(target)?.kind ?? "fixed") === "fixed";
  }

  /** The findings that these choices fix. One with a dropped remedy is not presumed to be. */
  fixedBy(choices: readonly Choice[]): Set<FixTarget> {
    if (choices.every(({ rank }) => rank === null)) return new Set();
    const unaided = new Set(choices.flatMap(({ rank, targets }) => (rank === null ? [...targets] : [])));
    const all = choices.flatMap(({ targets }) => [...targets]);
    return new Set(all.filter((target) => this.isFixed(target) && (this.has(target) || !unaided.has(target))));
  }

  /**
   * Forgets the outcomes of the `moved` choices, and the failures of `others` that an edited object may affect. Returns
   * a sample of the cells to check again.
   */
  resample(
    original: Analysis,
    moved: ReadonlySet<Choice>,
    others: readonly Choice[],
    edited: ReadonlySet<string>,
  ): string[] {
    const isReached = ({ subject }: FixTarget): boolean =>
      dependenciesOfTable(original, cellOfSubject(subject).table).layers.some((layer) =>
        layer.some((key) => edited.has(key)),
      );
    const stale = [...new Set([...moved, ...others])].map((choice) => {
      const failed = [...choice.targets].filter((target) => !this.isFixed(target));
      return moved.has(choice) ? [...failed, ...choice.targets] : failed.filter(isReached);
    });
    for (const target of stale.flat()) this.delete(target);
    const sample = stale.flatMap((targets) => {
      const cells = targets.filter(isSeenByQuickPass).map(({ subject }) => cellOfSubject(subject));
      // Sample one cell per command, since a remedy may mend one command and not another.
      const varied = cells.filter(({ command }, at) => cells.findIndex((one) => one.command === command) === at);
      return varied.slice(0, SAMPLED_CELLS).map(cellKey);
    });
    const distinct = [...new Set(sample)];
    return distinct.filter((_, at) => at % Math.ceil(distinct.length / MAX_SAMPLE) === 0);
  }
}
