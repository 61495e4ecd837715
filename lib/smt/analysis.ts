import type { Decisions } from "./decisions";
import { type Conflict, type Literal, NO_LITERAL, NO_REASON, type Trail } from "./trail";

export interface LearntClause {
  /** The first literal is the only one of the conflict's level, and the second has the highest level of the rest. */
  readonly clause: Literal[];
  readonly backjumpLevel: number;
  /** How many decision levels the clause spans. */
  readonly glue: number;
}

/** The false literals of the clause that implied a variable's value. The implied literal may be among them. */
export type ReasonOf = (variable: number) => readonly Literal[];

const UNSEEN = 0;
/** In the learnt clause, or known to follow from it. */
const SEEN = 1;
const NOT_REDUNDANT = 2;
/** Bounds the recursion of clause minimisation. */
const MAX_DEPTH = 100;

/** Conflict analysis: first-UIP learning with minimisation, and cores of assumptions. */
export class ConflictAnalysis {
  private readonly marks: number[] = [UNSEEN];
  private readonly marked: number[] = [];

  constructor(
    private readonly trail: Trail,
    private readonly decisions: Decisions,
    private readonly reasonOf: ReasonOf,
  ) {}

  addVariable(): void {
    this.marks.push(UNSEEN);
  }

  /** The conflict must have a literal of the current level, which must be above 0. */
  analyze(conflict: Conflict): LearntClause {
    const { trail, marks } = this;
    const lower: Literal[] = [];
    let open = 0;
    let index = trail.literals.length;
    let pivot = NO_LITERAL;
    do {
      const antecedents = pivot === NO_LITERAL ? conflict : this.reasonOf(pivot >> 1);
      trail.steps += antecedents.length;
      for (const literal of antecedents) {
        const level = trail.levelOf(literal);
        if (level === 0 || marks[literal >> 1] !== UNSEEN) continue;
        this.mark(literal >> 1, SEEN);
        this.decisions.bump(literal >> 1);
        if (level === trail.level) open++;
        else lower.push(literal);
      }
      do pivot = trail.literals[--index] as Literal;
      while (marks[pivot >> 1] === UNSEEN);
    } while (--open > 0);

    const levels = new Set<number>();
    for (const literal of lower) levels.add(trail.levelOf(literal));
    const clause = [pivot ^ 1];
    let backjumpLevel = 0;
    for (const literal of lower) {
      if (this.isRedundant(literal >> 1, levels, 0)) continue;
      clause.push(literal);
      if (trail.levelOf(literal) <= backjumpLevel) continue;
      backjumpLevel = trail.levelOf(literal);
      clause[clause.length - 1] = clause[1] as Literal;
      clause[1] = literal;
    }
    this.clearMarks();
    return { clause, backjumpLevel, glue: levels.size + 1 };
  }

  /** The false assumption and those that made it false. Every decision on the trail must be an assumption. */
  core(failed: Literal): Literal[] {
    const { trail } = this;
    const core = [failed];
    this.mark(failed >> 1, SEEN);
    for (let index = trail.literals.length - 1; trail.levelOf(trail.literals[index] as Literal) > 0; index--) {
      const literal = trail.literals[index] as Literal;
      if (this.marks[literal >> 1] === UNSEEN) continue;
      if (trail.reasons[literal >> 1] === NO_REASON) core.push(literal);
      else for (const antecedent of this.reasonOf(literal >> 1)) this.mark(antecedent >> 1, SEEN);
    }
    this.clearMarks();
    return core;
  }

  /** Whether the variable's value follows from the other literals of the learnt clause, which lie on `levels`. */
  private isRedundant(variable: number, levels: ReadonlySet<number>, depth: number): boolean {
    const { trail, marks } = this;
    if (trail.reasons[variable] === NO_REASON || depth > MAX_DEPTH) return false;
    trail.steps++;
    for (const literal of this.reasonOf(variable)) {
      const antecedent = literal >> 1;
      const level = trail.levelOf(literal);
      if (antecedent === variable || level === 0 || marks[antecedent] === SEEN) continue;
      if (marks[antecedent] === NOT_REDUNDANT || !levels.has(level)) return false;
      const redundant = this.isRedundant(antecedent, levels, depth + 1);
      this.mark(antecedent, redundant ? SEEN : NOT_REDUNDANT);
      if (!redundant) return false;
    }
    return true;
  }

  private mark(variable: number, mark: number): void {
    this.marks[variable] = mark;
    this.marked.push(variable);
  }

  private clearMarks(): void {
    while (this.marked.length > 0) this.marks[this.marked.pop() as number] = UNSEEN;
  }
}
