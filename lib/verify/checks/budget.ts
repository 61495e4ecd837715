/**
 * How much work a question may take. A few schemas have hundreds of questions that outgrow any budget, so each one
 * that does leaves less for the next. It counts terms and not time, so that verdicts are the same on every machine.
 */
import { memoized } from "./memo";
import type { Analysis } from "./types";

/** The allowance halves with each this many fruitless questions of full size. */
const PATIENCE = 3;
const LEAST = 1 / 8;
/** For a question whose cell can't be proved any more, and that could only find an attack. */
const BEST_EFFORT_SHARE = 1 / 6;

export class Budget {
  private wasted = 0;
  private isBestEffort = false;

  constructor(private readonly most = 1) {}

  /** The share of the full budget that the next question gets. */
  get share(): number {
    const earned = this.most * Math.max(LEAST, 2 ** -Math.floor(this.wasted / PATIENCE));
    return this.isBestEffort ? earned * BEST_EFFORT_SHARE : earned;
  }

  /** `build` must make its world at once. */
  building<T>(isBestEffort: boolean, build: () => T): T {
    this.isBestEffort = isBestEffort;
    try {
      return build();
    } finally {
      this.isBestEffort = false;
    }
  }

  /** Notes that a question has outgrown its allowance. */
  spent(isBestEffort: boolean): void {
    this.wasted += this.building(isBestEffort, () => this.share);
  }
}

export function budgetOf(analysis: Analysis): Budget {
  return memoized(analysis, "effort", () => new Budget());
}
