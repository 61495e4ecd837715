import { getOrCreate } from "../core/collections";
import { must, unreachable } from "../core/unreachable";
import { ABSENT, type Translation } from "./cnf";
import type { ENode } from "./equalities";
import { argument, BOOL, FALSE, TRUE } from "./factory";
import type { FunctionSymbol, Model, Term } from "./types";

/**
 * A copy of the solver's state when it answered `sat`. Terms that were never asserted get consistent values too: a new
 * atom is false, and a new value differs from all others.
 */
export class Snapshot implements Model {
  private readonly termCount: number;
  /** The values of terms that the solver doesn't know. A value is TRUE, FALSE or a representative. */
  private readonly completed = new Map<Term, Term>();
  private representatives: Term[] | null = null;
  private functions: Map<FunctionSymbol, Map<string, Term>> | null = null;
  private positions: Map<Term, number> | null = null;

  constructor(
    private readonly translation: Translation,
    private readonly literalValues: readonly number[],
    private readonly roots: readonly ENode[],
    private readonly ascending: readonly ENode[],
  ) {
    this.termCount = translation.terms.length;
  }

  knows(term: Term): boolean {
    const index = this.translation.indexes[term.id] ?? ABSENT;
    return index !== ABSENT && index < this.termCount;
  }

  holds(formula: Term): boolean {
    if (formula.sort !== BOOL) throw new Error(`Expected a formula, got a term of sort ${formula.sort.name}`);
    return this.representative(formula) === TRUE;
  }

  representative(term: Term): Term {
    if (!this.knows(term)) return this.completed.get(term) ?? this.complete(term);
    const code = this.codeOf(term);
    if (term.sort === BOOL) return this.literalValues[code] === 1 ? TRUE : FALSE;
    return this.representativeOf(this.roots[code] as ENode);
  }

  position(term: Term): number {
    this.positions ??= new Map(this.ascending.map((root, index) => [this.representativeOf(root), index]));
    const { positions } = this;
    const value = this.representative(term);
    return getOrCreate(positions, value, () =>
      value.kind === "constant" && value.rank !== null
        ? positionByRank(value, value.rank, positions)
        : this.ascending.length + value.id,
    );
  }

  private codeOf(term: Term): number {
    return this.translation.codes[this.translation.indexes[term.id] as number] as number;
  }

  /** The constant, or else the oldest term, so that the choice doesn't depend on the order of the merges. */
  private representativeOf(root: ENode): Term {
    if (this.representatives === null) {
      this.representatives = new Array<Term>(this.roots.length);
      for (let index = 0; index < this.termCount; index++) {
        const term = this.translation.terms[index] as Term;
        if (term.sort === BOOL) continue;
        const termRoot = this.roots[this.translation.codes[index] as ENode] as ENode;
        const best = this.representatives[termRoot];
        if (best === undefined || term.kind === "constant" || (best.kind !== "constant" && term.id < best.id)) {
          this.representatives[termRoot] = term;
        }
      }
    }
    return must(this.representatives[root], "a representative");
  }

  private complete(root: Term): Term {
    const isOpen = (term: Term): boolean => !this.knows(term) && !this.completed.has(term);
    const stack = [root];
    while (stack.length > 0) {
      const height = stack.length;
      const term = stack[height - 1] as Term;
      if (isOpen(term)) {
        for (const arg of term.args) if (isOpen(arg)) stack.push(arg);
        if (stack.length > height) continue;
        this.completed.set(term, this.evaluate(term));
      }
      stack.pop();
    }
    return must(this.completed.get(root));
  }

  private evaluate(term: Term): Term {
    switch (term.kind) {
      case "true":
      case "false":
      case "constant":
        return term;
      case "not":
        return truth(!this.holds(argument(term, 0)));
      case "and":
        return truth(term.args.every((arg) => this.holds(arg)));
      case "or":
        return truth(term.args.some((arg) => this.holds(arg)));
      case "eq":
        return truth(this.representative(argument(term, 0)) === this.representative(argument(term, 1)));
      case "lt":
        return truth(this.position(argument(term, 0)) < this.position(argument(term, 1)));
      case "ite":
        return this.representative(argument(term, this.holds(argument(term, 0)) ? 1 : 2));
      case "apply": {
        const unconstrained = term.sort === BOOL ? FALSE : term;
        if (term.args.length === 0) return unconstrained;
        return getOrCreate(this.tableOf(term.symbol), this.argumentKey(term), () => unconstrained);
      }
      default:
        return unreachable(term);
    }
  }

  private tableOf(symbol: FunctionSymbol): Map<string, Term> {
    if (this.functions === null) {
      this.functions = new Map();
      for (const term of this.translation.terms.slice(0, this.termCount)) {
        if (term.kind !== "apply" || term.args.length === 0) continue;
        this.tableOf(term.symbol).set(this.argumentKey(term), this.representative(term));
      }
    }
    return getOrCreate(this.functions, symbol, () => new Map<string, Term>());
  }

  private argumentKey(term: Term): string {
    return term.args.map((arg) => this.representative(arg).id).join();
  }
}

function truth(value: boolean): Term {
  return value ? TRUE : FALSE;
}

/** Fits a constant that the solver doesn't know just above those of lower rank, between two whole positions. */
function positionByRank(constant: Term, rank: number, positions: ReadonlyMap<Term, number>): number {
  let below = -1;
  for (const [term, position] of positions) {
    if (term.kind === "constant" && term.sort === constant.sort && term.rank !== null && term.rank < rank) {
      below = Math.max(below, position);
    }
  }
  let above = Math.floor(below) + 1;
  for (const position of positions.values()) if (position > below) above = Math.min(above, position);
  return (below + above) / 2;
}
