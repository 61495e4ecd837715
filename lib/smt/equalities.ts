import { type Literal, NO_LITERAL, type Trail } from "./trail";

/** A term's number in the congruence closure. */
export type ENode = number;

/** How many explanations must derive an equality before it gets an atom. */
const USES_FOR_ATOM = 12;
/** Bounds the memory that counting takes, and lets old counts lapse. */
const MAX_COUNTED = 100_000;

/**
 * The equality atoms, by their pair of nodes. Without an atom, a learnt clause must name one derivation of an equality,
 * and the combinations of derivations multiply. So an equality that explanations often derive gets an atom.
 */
export class Equalities {
  private readonly literals = new Map<number, Literal>();
  private readonly uses = new Map<number, number>();
  private readonly wanted: [ENode, ENode][] = [];

  constructor(private readonly trail: Trail) {}

  find(a: ENode, b: ENode): Literal | undefined {
    return this.literals.get(pairKey(a, b));
  }

  add(a: ENode, b: ENode, literal: Literal): void {
    this.literals.set(pairKey(a, b), literal);
  }

  /** The atom that equates two nodes, if it became true before the trail reached `position`. */
  shortcut(a: ENode, b: ENode, position: number): Literal {
    const key = pairKey(a, b);
    const literal = this.literals.get(key);
    this.trail.steps++;
    if (literal !== undefined) {
      return this.trail.values[literal] === 1 && this.trail.positionOf(literal) < position ? literal : NO_LITERAL;
    }
    if (this.uses.size === MAX_COUNTED) this.uses.clear();
    const uses = (this.uses.get(key) ?? 0) + 1;
    this.uses.set(key, uses);
    if (uses === USES_FOR_ATOM) this.wanted.push([a, b]);
    return NO_LITERAL;
  }

  takeWanted(): [ENode, ENode][] {
    return this.wanted.splice(0);
  }
}

function pairKey(a: ENode, b: ENode): number {
  const high = Math.max(a, b);
  return (high * (high + 1)) / 2 + Math.min(a, b);
}
