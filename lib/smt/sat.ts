import { ConflictAnalysis } from "./analysis";
import { ClauseDatabase } from "./clauses";
import { Decisions, type Mode } from "./decisions";
import { binaryReason, type Conflict, type Literal, NO_LITERAL, NO_REASON, THEORY_REASON, type Trail } from "./trail";

/** An eager theory. It reads the trail, and assigns the implied literals with THEORY_REASON. */
export interface Theory {
  propagate(): Conflict | null;
  /** The false literals of a clause that implies the variable's value, all assigned before it. */
  explain(variable: number): readonly Literal[];
  /** Called after the trail has been cut back. */
  backtrack(): void;
  /** Called at level 0 while a search is proving hard, so that the theory can add atoms to learn with. */
  refine(newAtom: () => Literal): void;
}

/** A theory that only looks for conflicts, once propagation is over. It must find any there is when `complete`. */
export interface LazyTheory {
  check(complete: boolean): Conflict | null;
}

export type SatOutcome =
  | { readonly kind: "sat" }
  | { readonly kind: "unsat"; readonly core: readonly Literal[] }
  | { readonly kind: "unknown" };

const STEADY_CONFLICTS = 100;
const RESTART_UNIT = 64;

/** The CDCL search. Variables and clauses are added at level 0 only. */
export class Sat {
  private readonly clauses: ClauseDatabase;
  private readonly decisions: Decisions;
  private readonly analysis: ConflictAnalysis;
  private contradictory = false;
  private conflicts = 0;

  constructor(
    private readonly trail: Trail,
    private readonly theory: Theory,
    private readonly lazyTheory: LazyTheory,
    private readonly budget: number,
  ) {
    this.clauses = new ClauseDatabase(trail);
    this.decisions = new Decisions(trail);
    this.analysis = new ConflictAnalysis(trail, this.decisions, (variable) => this.reasonOf(variable));
  }

  /** The caller must add clauses that fix a gate's value once the atoms have theirs. */
  addVariable(role: "atom" | "gate"): Literal {
    const literal = this.trail.addVariable();
    this.clauses.addVariable();
    this.decisions.addVariable(literal, role === "atom");
    this.analysis.addVariable();
    return literal;
  }

  /** May keep and reorder the array. */
  addClause(literals: Literal[]): void {
    const clause = this.simplify(literals);
    if (clause === null) return;
    if (clause.length === 0) this.contradictory = true;
    else if (clause.length === 1) this.trail.assign(clause[0] as Literal, NO_REASON);
    else this.clauses.attach(clause);
  }

  prefer(literal: Literal): void {
    this.decisions.prefer(literal);
  }

  /** After `sat` the model is on the trail. Call `backtrack(0)` before adding anything. */
  solve(assumptions: readonly Literal[]): SatOutcome {
    const outcome = this.search(assumptions, "steady", STEADY_CONFLICTS) ?? this.solveHard(assumptions);
    if (outcome.kind === "sat") this.decisions.aimAt("steady", this.trail.literals);
    return outcome;
  }

  backtrack(level: number): void {
    const { trail } = this;
    if (trail.level <= level) return;
    const length = trail.levelStarts[level] as number;
    while (trail.literals.length > length) this.decisions.onUnassign(trail.unassignLast());
    while (trail.level > level) trail.levelStarts.pop();
    this.clauses.backtrack();
    this.theory.backtrack();
  }

  /** A `free` model has arbitrary values, so the same number of conflicts is then spent looking for a `steady` one. */
  private solveHard(assumptions: readonly Literal[]): SatOutcome {
    const conflictsBefore = this.conflicts;
    const outcome = this.searchFreely(assumptions);
    if (outcome.kind !== "sat") return outcome;
    const model = [...this.trail.literals];
    this.backtrack(0);
    const steady = this.search(assumptions, "steady", STEADY_CONFLICTS + this.conflicts - conflictsBefore);
    if (steady !== null) return steady;
    this.decisions.aimAt("free", model);
    return this.searchFreely(assumptions);
  }

  private searchFreely(assumptions: readonly Literal[]): SatOutcome {
    for (let restarts = 1; ; restarts++) {
      this.theory.refine(() => this.addVariable("atom"));
      const outcome = this.search(assumptions, "free", RESTART_UNIT * luby(restarts));
      if (outcome !== null) return outcome;
    }
  }

  /** Starts at level 0, and returns null, back at level 0, after `maxConflicts`. */
  private search(assumptions: readonly Literal[], mode: Mode, maxConflicts: number): SatOutcome | null {
    const { trail } = this;
    const restartAt = this.conflicts + maxConflicts;
    this.clauses.reduce();
    while (!this.contradictory) {
      if (trail.steps >= this.budget) return { kind: "unknown" };
      const conflict = this.propagate() ?? this.lazyTheory.check(false);
      if (conflict !== null) {
        this.learn(conflict);
        continue;
      }
      if (this.conflicts >= restartAt) {
        this.backtrack(0);
        return null;
      }
      const next = trail.level < assumptions.length ? (assumptions[trail.level] as Literal) : this.decisions.pick(mode);
      if (next === NO_LITERAL) {
        const finalConflict = this.lazyTheory.check(true);
        if (finalConflict === null) return { kind: "sat" };
        this.learn(finalConflict);
      } else if (trail.values[next] === -1) {
        return { kind: "unsat", core: this.analysis.core(next) };
      } else {
        // An assumption that already holds still gets a level, so that levels keep indexing the assumptions.
        trail.levelStarts.push(trail.literals.length);
        if (trail.values[next] === 0) trail.assign(next, NO_REASON);
      }
    }
    return { kind: "unsat", core: [] };
  }

  private propagate(): Conflict | null {
    const { literals } = this.trail;
    for (;;) {
      const clauseConflict = this.clauses.propagate();
      if (clauseConflict !== null) return clauseConflict;
      const assigned = literals.length;
      const theoryConflict = this.theory.propagate();
      if (theoryConflict !== null || literals.length === assigned) return theoryConflict;
    }
  }

  private learn(conflict: Conflict): void {
    this.conflicts++;
    // A lazy theory may report a conflict that arose several levels ago.
    let level = 0;
    for (const literal of conflict) level = Math.max(level, this.trail.levelOf(literal));
    this.backtrack(level);
    if (level === 0) {
      this.contradictory = true;
      return;
    }
    const { clause, backjumpLevel, glue } = this.analysis.analyze(conflict);
    this.backtrack(backjumpLevel);
    this.trail.assign(clause[0] as Literal, this.clauses.attach(clause, glue));
    this.decisions.decay();
  }

  private reasonOf(variable: number): readonly Literal[] {
    const reason = this.trail.reasons[variable] as number;
    if (reason >= 0) return this.clauses.at(reason);
    return reason === THEORY_REASON ? this.theory.explain(variable) : [binaryReason(reason)];
  }

  /** Drops false and repeated literals. Null if the clause always holds. */
  private simplify(literals: Literal[]): Literal[] | null {
    const { values } = this.trail;
    let kept = 0;
    let satisfied = false;
    // Each kept literal is made false for the moment, which exposes its repeats and its complement in one pass.
    for (const literal of literals) {
      if (values[literal] === 1) satisfied = true;
      if (values[literal] !== 0) continue;
      values[literal] = -1;
      values[literal ^ 1] = 1;
      literals[kept++] = literal;
    }
    while (literals.length > kept) literals.pop();
    for (const literal of literals) {
      values[literal] = 0;
      values[literal ^ 1] = 0;
    }
    return satisfied ? null : literals;
  }
}

/** 1, 1, 2, 1, 1, 2, 4, … from index 1. */
function luby(index: number): number {
  const half = 2 ** (31 - Math.clz32(index));
  return index === 2 * half - 1 ? half : luby(index - half + 1);
}
