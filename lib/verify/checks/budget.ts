import { memoized } from "./memo";
import type { Analysis } from "./types";

/** A caller's own statement on the table always gets the whole budget. No proof waits on a best-effort query. */
export type QueryPriority = "direct" | "indirect" | "best-effort";

const FIRST_ROUND = 1 / 8;
/** The second round shares this many whole budgets among the cells that the first left undecided. */
const SECOND_ROUND = 12;
const FEW_STEPS = 80;
/** A round stops asking about some steps once their over-budget queries outnumber the others by this many. */
export const MAX_OVERSIZED = 3;
const FURTHER_CAUSES = 3000;
/** Allowances of work, of which a million takes about ten seconds. Cells divide the first three equally, and most need little. */
const WORK = { firstRound: 40_000_000, secondRound: 12_000_000, furtherCauses: 2_500_000, sharedFact: 400_000 };
/** In a small schema, the work is divided as if it had this many cells. */
const FEWEST_CELLS = { firstRound: 160, secondRound: 10, furtherCauses: 40 };

/** What each query and each cell may spend in one round. */
export interface BudgetRound {
  /** The share of an indirect route's query. */
  readonly share: number;
  /** The work after which a cell's indirect routes are left undecided. */
  readonly allowance: number;
  /** The work that a cell may spend on further causes, once it has a problem. */
  readonly afterProblem: number;
}

class Budget {
  round: BudgetRound = { share: 1, allowance: Number.POSITIVE_INFINITY, afterProblem: Number.POSITIVE_INFINITY };
  private priority: QueryPriority | "shared" = "shared";

  /** `steps` is the number of steps that callers can take. */
  constructor(private readonly steps: number) {}

  /** The share of the full budget that the query being built gets. */
  get share(): number {
    // Facts that cells share, such as who can obtain a role, take a query for each step.
    const shared = Math.max(FIRST_ROUND, Math.min(1, FEW_STEPS / this.steps));
    return { direct: 1, shared, indirect: this.round.share, "best-effort": FIRST_ROUND }[this.priority];
  }

  /** Whether the schema is large enough that cells should share one coarser query in place of their own. */
  get isLargeSchema(): boolean {
    return this.steps > FEW_STEPS;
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
  building<T>(priority: QueryPriority | "shared", build: () => T): T {
    const outer = this.priority;
    this.priority = priority;
    try {
      return build();
    } finally {
      this.priority = outer;
    }
  }

  startFirstRound(cells: number): void {
    this.round = {
      share: FIRST_ROUND,
      allowance: WORK.firstRound / Math.max(cells, FEWEST_CELLS.firstRound),
      afterProblem: WORK.furtherCauses / Math.max(cells, FEWEST_CELLS.furtherCauses),
    };
  }

  /** Starts the second round for this many cells. False if it would give them little more than the first. */
  startSecondRound(cells: number): boolean {
    const first = this.round;
    const share = Math.max(FIRST_ROUND, Math.min(1, SECOND_ROUND / cells));
    const more = WORK.secondRound / Math.max(cells, FEWEST_CELLS.secondRound);
    this.round = { ...first, share, allowance: first.allowance + more };
    return share >= 2 * FIRST_ROUND || more >= first.allowance / 2;
  }
}

export function budgetOf(analysis: Analysis): Budget {
  return memoized(analysis, "budget", () => new Budget(analysis.routes.entries.length));
}

/** Meters the queries behind one fact that cells share, such as who can obtain a role. */
export class FactMeter {
  private spent = 0;

  /** Whether they have used the fact's allowance, so that each further one is over budget at once. */
  get isSpent(): boolean {
    return this.spent > WORK.sharedFact;
  }

  spend(work: number): void {
    this.spent += work;
  }
}
