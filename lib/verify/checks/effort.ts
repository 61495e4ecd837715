/**
 * How much work a question may take. A few schemas have hundreds of questions that outgrow any budget, so each one
 * that does leaves less for the next. It counts terms and not time, so that verdicts are the same on every machine.
 */
import { remember } from "./memo";
import type { Analysis } from "./types";

/** The allowance halves with each this many fruitless questions of full size. */
const PATIENCE = 3;
const LEAST = 1 / 8;
/** For a question whose cell can't be proved any more, and that could only find an attack. */
const ASIDE = 1 / 6;

export class Effort {
  private wasted = 0;
  private isAside = false;

  constructor(private readonly most = 1) {}

  /** The share of the full budget that the next question gets. */
  get allowance(): number {
    const earned = this.most * Math.max(LEAST, 2 ** -Math.floor(this.wasted / PATIENCE));
    return this.isAside ? earned * ASIDE : earned;
  }

  /** `build` must make its world at once. */
  building<T>(isAside: boolean, build: () => T): T {
    this.isAside = isAside;
    try {
      return build();
    } finally {
      this.isAside = false;
    }
  }

  /** Notes that a question has outgrown its allowance. */
  spent(isAside: boolean): void {
    this.wasted += this.building(isAside, () => this.allowance);
  }
}

export function effortOf(analysis: Analysis): Effort {
  return remember(analysis, "effort", () => new Effort());
}
