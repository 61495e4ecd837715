/** Twice a variable's number, plus one if negated. */
export type Literal = number;

/** Variable 0 is true from the start. */
export const TRUE_LITERAL: Literal = 0;
export const FALSE_LITERAL: Literal = 1;
export const NO_LITERAL: Literal = -1;

/** Why a variable has its value: a clause's index, one of these two, or the result of `binaryReason`. */
export const NO_REASON = -1;
export const THEORY_REASON = -2;

/** Packs the other literal of a two-literal clause into a reason, and unpacks it again. */
export function binaryReason(value: number): number {
  return -3 - value;
}

/** A clause that the current assignment makes false. */
export type Conflict = readonly Literal[];

/** The current assignment, in the order it was made. */
export class Trail {
  /** By literal: 1 if true, -1 if false, 0 if unassigned. */
  readonly values: number[] = [1, -1];
  readonly levels: number[] = [0];
  private readonly positions: number[] = [0];
  readonly reasons: number[] = [NO_REASON];
  readonly literals: Literal[] = [TRUE_LITERAL];
  /** Where in `literals` each decision level starts. */
  readonly levelStarts: number[] = [];
  /** The work done by every part of the solver, in units that don't depend on the machine. */
  steps = 0;

  get level(): number {
    return this.levelStarts.length;
  }

  addVariable(): Literal {
    this.levels.push(0);
    this.positions.push(0);
    this.reasons.push(NO_REASON);
    return this.values.push(0, 0) - 2;
  }

  assign(literal: Literal, reason: number): void {
    this.values[literal] = 1;
    this.values[literal ^ 1] = -1;
    this.levels[literal >> 1] = this.levelStarts.length;
    this.reasons[literal >> 1] = reason;
    this.positions[literal >> 1] = this.literals.push(literal) - 1;
  }

  unassignLast(): Literal {
    const literal = this.literals.pop() as Literal;
    this.values[literal] = 0;
    this.values[literal ^ 1] = 0;
    return literal;
  }

  positionOf(literal: Literal): number {
    return this.positions[literal >> 1] as number;
  }

  levelOf(literal: Literal): number {
    return this.levels[literal >> 1] as number;
  }
}
