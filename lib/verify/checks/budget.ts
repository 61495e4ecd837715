/**
 * How much work a query may take. It counts terms and not time, so that verdicts are the same on every machine. A
 * query's share depends on its kind and on the round, and never on what earlier queries have spent.
 */
import { memoized } from "./memo";
import type { Analysis } from "./types";

/** A caller's own statement on the table always gets the whole budget. No proof waits on a best-effort query. */
export type QueryPriority = "direct" | "indirect" | "best-effort";

const FIRST_ROUND = 1 / 8;
/** The second round shares this many whole budgets among the cells that the first left undecided. */
const SECOND_ROUND = 12;
const FEW_STEPS = 80;
const FURTHER_CAUSES = 3000;

export class Budget {
  /** The share of an indirect route's query. */
  round = 1;
  private priority: QueryPriority | "shared" = "shared";

  /** `steps` is the number of steps that callers can take. */
  constructor(private readonly steps: number) {}

  /** The share of the full budget that the query being built gets. */
  get share(): number {
    // Facts that cells share, such as who can obtain a role, take a query for each step.
    const shared = Math.max(FIRST_ROUND, Math.min(1, FEW_STEPS / this.steps));
    return { direct: 1, shared, indirect: this.round, "best-effort": FIRST_ROUND }[this.priority];
  }

  /** How many escalations are tried on a cell that already has a problem. They can only add a cause. */
  get furtherEscalations(): number {
    return Math.ceil(FURTHER_CAUSES / this.steps);
  }

  /** How many of a cell's routes may be undecided before its functions, views and triggers are no longer searched. */
  get mostUndecided(): number {
    return 2 + this.furtherEscalations;
  }

  /** `build` must make its encoding context at once. */
  building<T>(priority: QueryPriority, build: () => T): T {
    this.priority = priority;
    try {
      return build();
    } finally {
      this.priority = "shared";
    }
  }

  startFirstRound(): void {
    this.round = FIRST_ROUND;
  }

  /** Starts the second round for this many cells. False if it would give them little more than the first. */
  startSecondRound(cells: number): boolean {
    this.round = Math.max(FIRST_ROUND, Math.min(1, SECOND_ROUND / cells));
    return this.round >= 2 * FIRST_ROUND;
  }
}

export function budgetOf(analysis: Analysis): Budget {
  return memoized(analysis, "budget", () => new Budget(analysis.routes.entries.length));
}
