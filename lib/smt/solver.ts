import { Cnf } from "./cnf";
import { Congruence } from "./congruence";
import type { Terms } from "./factory";
import { Snapshot } from "./model";
import { OrderTheory } from "./order";
import { Sat } from "./sat";
import { Trail } from "./trail";
import type { SolverAnswer, Term } from "./types";

export interface SolverOptions {
  /** The budget for the solver's whole life. The same calls always take the same number of steps. */
  readonly steps?: number;
}

const DEFAULT_STEPS = 50_000_000;

/** An incremental CDCL(T) solver for equality, uninterpreted functions, distinct constants and strict total orders. */
export class Solver {
  private readonly trail = new Trail();
  private readonly congruence = new Congruence(this.trail);
  private readonly order = new OrderTheory(this.trail, this.congruence);
  private readonly sat: Sat;
  private readonly cnf: Cnf;

  constructor(
    readonly terms: Terms,
    options: SolverOptions = {},
  ) {
    this.sat = new Sat(this.trail, this.congruence, this.order, options.steps ?? DEFAULT_STEPS);
    this.cnf = new Cnf(terms, this.trail, this.sat, this.congruence, this.order);
  }

  get steps(): number {
    return this.trail.steps;
  }

  assert(formula: Term): void {
    this.cnf.assert(formula);
  }

  /** Steers the model and never changes whether there is one. Of two preferences that clash, the earlier wins. */
  prefer(formula: Term, value: boolean): void {
    this.sat.prefer(this.cnf.literal(formula) ^ (value ? 0 : 1));
  }

  solve(assumptions: readonly Term[] = []): SolverAnswer {
    const answer = this.search(assumptions);
    this.sat.backtrack(0);
    return answer;
  }

  private search(assumptions: readonly Term[]): SolverAnswer {
    const outcome = this.sat.solve(assumptions.map((formula) => this.cnf.literal(formula)));
    if (outcome.kind === "unknown") return outcome;
    if (outcome.kind === "unsat") {
      // Assumptions can share a literal, and one of them is enough.
      const wanted = new Set(outcome.core);
      return { kind: "unsat", core: assumptions.filter((formula) => wanted.delete(this.cnf.literal(formula))) };
    }
    const { trail, congruence, order } = this;
    return {
      kind: "sat",
      model: new Snapshot(this.cnf, trail.values.slice(), congruence.roots.slice(), order.ascending),
    };
  }
}
