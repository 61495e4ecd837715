/** The search's state for one cause: which of its remedies is in the migration, and where to go if that fails. */
import { must } from "../../core/unreachable";
import type { FixCause } from "./causes";
import type { Remedy } from "./remedy";
import type { FixTarget } from "./verify/outcome";

export class Choice {
  /** The findings that have this cause. */
  readonly targets = new Set<FixTarget>();
  /** The rank of the current remedy. Null while the cause is not in the migration. */
  rank: number | null = null;
  /** Whether this is the last rank to be tried. */
  isFinal = false;
  /** Among the harmless remedies that fixed only some findings, the one that fixed the most. */
  private fallback: { readonly rank: number; readonly helped: number } | null = null;
  /** A verified remedy that was left in the hope of a better one. */
  private verified: number | null = null;
  /** How many flaws that remedy has. */
  private flaws = 0;
  /**
   * The remedy to try in place of a revoke, until it fails too. `isCertain` is true if its loss of access was replayed.
   */
  compromise: { readonly remedy: Remedy; readonly isCertain: boolean } | null = null;
  /** What was wrong with the first remedy that failed. */
  obstacle: string | null = null;
  /** Whether a remedy may have failed only because of the others in the migration, or was never tried. */
  deservesRetry = false;

  /** The remedies that were applied when this cause first appeared. If they are replaced, the cause may go too. */
  foundUnder: readonly Remedy[] = [];
  private suspendedRank: number | null = null;

  constructor(readonly cause: FixCause) {}

  get remedy(): Remedy {
    const remedy = must(this.cause.at(this.rank ?? 0));
    return (remedy.revokes && this.compromise?.remedy) || remedy;
  }

  /** Puts the best remedy in the migration. */
  start(): void {
    Object.assign(this, { rank: 0, isFinal: false, fallback: null, verified: null, compromise: null });
    this.deservesRetry = false;
  }

  /** Moves on from a remedy that failed, and says whether the migration changes. */
  advance({ obstacle, helped = 0, isLoss = false }: Failure, mayExplore: () => boolean): boolean {
    const { rank } = this;
    if (rank === null) return false;
    this.obstacle ??= obstacle;
    if (this.remedy === this.compromise?.remedy) {
      this.compromise = null;
      return true;
    }
    if (helped === 0 && this.fallback?.rank === rank) this.fallback = null;
    if (helped === 0 && this.verified === rank) this.verified = null;
    if (helped > (this.fallback?.helped ?? 0)) this.fallback = { rank, helped };
    const next = this.nextRank(rank, isLoss);
    const hasNext = next !== null && mayExplore();
    this.deservesRetry ||= next !== null && !hasNext;
    this.isFinal = !hasNext;
    this.rank = hasNext ? next : (this.verified ?? this.fallback?.rank ?? null);
    return this.rank !== rank;
  }

  /** Leaves the remedy out, once, to see whether its fault comes back. */
  suspend(): true {
    Object.assign(this, { suspendedRank: this.rank, rank: null, foundUnder: [], deservesRetry: false });
    return true;
  }

  /** Puts a suspended remedy back, and says whether there was one. */
  resume(): boolean {
    if (this.suspendedRank === null) return false;
    Object.assign(this, { rank: this.suspendedRank, suspendedRank: null });
    return true;
  }

  /** Goes straight to the compromise, past the remedies between. False if there is none to go to. */
  settle(): boolean {
    if (this.rank === null || !this.compromise || this.verified !== null || this.remedy === this.compromise.remedy)
      return false;
    let rank = this.rank;
    while (this.cause.at(rank) && !this.cause.at(rank)?.revokes) rank++;
    if (this.cause.at(rank)) this.rank = rank;
    return this.rank === rank;
  }

  /** Moves on from a verified remedy that has flaws, and comes back to the one with the fewest if none is flawless. */
  seekBetter(flaws: number, mayExplore: () => boolean): boolean {
    const { rank } = this;
    if (rank === null || this.isFinal || must(this.cause.at(rank)).revokes) return false;
    if (this.verified === null || flaws < this.flaws) Object.assign(this, { verified: rank, flaws });
    const next = this.nextRank(rank, false);
    this.isFinal = next === null || !mayExplore();
    this.rank = this.isFinal ? this.verified : next;
    return this.rank !== rank;
  }

  private nextRank(rank: number, isLoss: boolean): number | null {
    if (this.isFinal) return null;
    let next = rank + 1;
    while (!isLoss && this.cause.at(next)?.answersLoss) next++;
    const remedy = this.cause.at(next);
    // A verified remedy with a flaw is better than one that takes the feature away.
    return !remedy || (this.verified !== null && (remedy.revokes || remedy.isLastResort)) ? null : next;
  }
}

export interface Failure {
  readonly obstacle: string;
  /** How many findings the remedy fixed. It is 0 if the remedy did harm. */
  readonly helped?: number;
  readonly isLoss?: boolean;
}
