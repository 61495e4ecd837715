import { binaryReason, type Conflict, type Literal, NO_REASON, type Trail } from "./trail";

/** Stands for the clause in a watch whose blocker is the whole rest of the clause. */
const BINARY = -1;
const DELETED: Literal[] = [];
/** Learnt clauses that span this few decision levels are kept for good. */
const PERMANENT_GLUE = 3;

/** The clause database, with unit propagation by two watched literals. */
export class ClauseDatabase {
  private readonly clauses: Literal[][] = [];
  /** By literal: pairs of a clause to visit when the literal becomes false, and a blocker that satisfies it. */
  private readonly watches: number[][] = [[], []];
  private learnt: { readonly index: number; readonly glue: number }[] = [];
  private learntLimit = 2000;
  private propagated = 0;

  constructor(private readonly trail: Trail) {}

  addVariable(): void {
    this.watches.push([], []);
  }

  /** Watches the first two literals, and returns the reason to give when the clause implies the first. */
  attach(clause: Literal[], glue = 0): number {
    const first = clause[0] as Literal;
    if (clause.length === 1) return NO_REASON;
    const second = clause[1] as Literal;
    const index = clause.length === 2 ? BINARY : this.clauses.push(clause) - 1;
    (this.watches[first] as number[]).push(index, second);
    (this.watches[second] as number[]).push(index, first);
    if (index === BINARY) return binaryReason(second);
    if (glue > PERMANENT_GLUE) this.learnt.push({ index, glue });
    return index;
  }

  at(index: number): readonly Literal[] {
    return this.clauses[index] as Literal[];
  }

  propagate(): Conflict | null {
    const { literals } = this.trail;
    while (this.propagated < literals.length) {
      const conflict = this.visitWatches((literals[this.propagated++] as Literal) ^ 1);
      if (conflict !== null) return conflict;
    }
    return null;
  }

  backtrack(): void {
    this.propagated = Math.min(this.propagated, this.trail.literals.length);
  }

  /** Forgets the worse half of the learnt clauses if there are too many. Only at level 0, where no reason is read. */
  reduce(): void {
    if (this.learnt.length < this.learntLimit) return;
    this.learnt.sort((a, b) => a.glue - b.glue || b.index - a.index);
    for (const { index } of this.learnt.splice(this.learnt.length >> 1)) this.clauses[index] = DELETED;
    this.learntLimit += 300;
  }

  private visitWatches(falsified: Literal): Conflict | null {
    const { trail, clauses } = this;
    const { values } = trail;
    const watches = this.watches[falsified] as number[];
    const count = watches.length;
    let conflict: Conflict | null = null;
    let kept = 0;
    trail.steps += 1 + (count >> 3);
    for (let i = 0; i < count; i += 2) {
      const index = watches[i] as number;
      let other = watches[i + 1] as Literal;
      if (conflict === null && values[other] !== 1) {
        if (index === BINARY) {
          if (values[other] === 0) trail.assign(other, binaryReason(falsified));
          else conflict = [other, falsified];
        } else {
          const clause = clauses[index] as Literal[];
          if (clause === DELETED) continue;
          other = (clause[0] as Literal) ^ (clause[1] as Literal) ^ falsified;
          if (values[other] !== 1) {
            if (this.moveWatch(clause, index, other, falsified)) continue;
            if (values[other] === 0) trail.assign(other, index);
            else conflict = clause;
          }
        }
      }
      watches[kept++] = index;
      watches[kept++] = other;
    }
    // Popping is much cheaper than setting `length`, which calls into the runtime.
    for (; kept < count; kept++) watches.pop();
    return conflict;
  }

  private moveWatch(clause: Literal[], index: number, other: Literal, falsified: Literal): boolean {
    const { values } = this.trail;
    for (let k = 2; k < clause.length; k++) {
      const candidate = clause[k] as Literal;
      if (values[candidate] === -1) continue;
      clause[0] = other;
      clause[1] = candidate;
      clause[k] = falsified;
      (this.watches[candidate] as number[]).push(index, other);
      this.trail.steps += 1 + (k >> 4);
      return true;
    }
    return false;
  }
}
