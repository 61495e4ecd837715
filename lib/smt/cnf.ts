import { getOrCreate } from "../core/collections";
import { unreachable } from "../core/unreachable";
import type { Congruence } from "./congruence";
import type { ENode } from "./equalities";
import { argument, BOOL, FALSE, type Terms, TRUE } from "./factory";
import type { OrderTheory } from "./order";
import type { Sat } from "./sat";
import { FALSE_LITERAL, type Literal, TRUE_LITERAL, type Trail } from "./trail";
import type { FunctionSymbol, Term } from "./types";

/** The terms that have been translated. The lists only grow, so a prefix of `terms` describes an earlier state. */
export interface Translation {
  readonly terms: readonly Term[];
  /** By term id: the term's index in `terms`, or ABSENT. */
  readonly indexes: readonly number[];
  /** By index in `terms`: a formula's literal, or any other term's node. */
  readonly codes: readonly number[];
}

export const ABSENT = -1;
const LESS_SYMBOL = 0;

/** Turns terms into clauses and theory atoms. Gates are defined both ways, so each literal has its formula's value. */
export class Cnf implements Translation {
  readonly terms: Term[] = [TRUE, FALSE];
  readonly indexes: number[] = [0, 1];
  readonly codes: number[] = [TRUE_LITERAL, FALSE_LITERAL];
  private readonly symbols = new Map<FunctionSymbol, number>();
  private readonly newAtom = (): Literal => this.sat.addVariable("atom");
  /** By the literal of an equality: the first comparison of its two sides. */
  private readonly comparisons = new Map<Literal, Literal>();

  constructor(
    private readonly factory: Terms,
    private readonly trail: Trail,
    private readonly sat: Sat,
    private readonly congruence: Congruence,
    private readonly order: OrderTheory,
  ) {}

  /** The connectives at the top need no gates: their value is known, and their operands go straight into clauses. */
  assert(formula: Term): void {
    this.admit(formula);
    const goals: [Term, boolean][] = [[formula, true]];
    for (let goal = goals.pop(); goal !== undefined; goal = goals.pop()) {
      const [term, value] = goal;
      const sign = value ? 0 : 1;
      const isConnective = term.kind === "not" || term.kind === "and" || term.kind === "or";
      if (!isConnective || this.has(term)) {
        this.sat.addClause([this.translate(term) ^ sign]);
        continue;
      }
      this.record(term, TRUE_LITERAL ^ sign);
      if (term.kind === "not") {
        goals.push([argument(term, 0), !value]);
      } else if ((term.kind === "and") === value) {
        for (const operand of term.args.toReversed()) goals.push([operand, value]);
      } else {
        this.sat.addClause(term.args.toReversed().map((operand) => this.translate(operand) ^ sign));
      }
    }
  }

  literal(formula: Term): Literal {
    this.admit(formula);
    return this.translate(formula);
  }

  private admit(formula: Term): void {
    if (formula.sort !== BOOL) throw new Error(`Expected a formula, got a term of sort ${formula.sort.name}`);
    if (!this.factory.owns(formula)) throw new Error("The formula comes from another factory");
    while (this.indexes.length <= formula.id) this.indexes.push(ABSENT);
  }

  /** Last operands go first. Their atoms are then the first to be made false, which leaves the first operand true. */
  private translate(root: Term): number {
    const stack = [root];
    while (stack.length > 0) {
      const height = stack.length;
      const term = stack[height - 1] as Term;
      if (!this.has(term)) {
        for (const arg of term.args) if (!this.has(arg)) stack.push(arg);
        if (stack.length > height) continue;
        this.record(term, this.define(term));
      }
      stack.pop();
    }
    return this.codeOf(root);
  }

  private define(term: Term): number {
    switch (term.kind) {
      case "true":
        return TRUE_LITERAL;
      case "false":
        return FALSE_LITERAL;
      case "not":
        return this.argumentCode(term, 0) ^ 1;
      case "and":
        return this.conjunction(term.args, 0);
      case "or":
        return this.conjunction(term.args, 1) ^ 1;
      case "eq":
        return this.equality(term);
      case "lt":
        return this.comparison(term);
      case "ite":
        return this.congruence.addIte(
          this.argumentCode(term, 0),
          this.argumentCode(term, 1),
          this.argumentCode(term, 2),
        );
      case "apply":
        return this.application(term, term.symbol);
      case "constant": {
        const node = this.congruence.addLeaf("constant");
        if (term.rank !== null) this.order.addRankedConstant(node, term.sort, term.rank);
        return node;
      }
      default:
        return unreachable(term);
    }
  }

  /** With `sign` 1, the conjunction of the operands' negations. */
  private conjunction(operands: readonly Term[], sign: 0 | 1): Literal {
    const clause: Literal[] = [];
    for (const operand of operands) {
      const literal = this.codeOf(operand) ^ sign;
      if (this.trail.values[literal] === -1) return FALSE_LITERAL;
      if (this.trail.values[literal] === 0) clause.push(literal ^ 1);
    }
    if (clause.length <= 1) return (clause[0] ?? FALSE_LITERAL) ^ 1;
    const gate = this.sat.addVariable("gate");
    for (const negated of clause) this.sat.addClause([gate ^ 1, negated ^ 1]);
    clause.push(gate);
    this.sat.addClause(clause);
    return gate;
  }

  /** The equality of the sides of an `eq` or an `lt`. */
  private equality(atom: Term): Literal {
    return this.congruence.equality(this.argumentCode(atom, 0), this.argumentCode(atom, 1), this.newAtom);
  }

  private comparison(atom: Term): Literal {
    const a: ENode = this.argumentCode(atom, 0);
    const b: ENode = this.argumentCode(atom, 1);
    const equal = this.equality(atom);
    const less = this.newAtom();
    this.sat.addClause([less ^ 1, equal ^ 1]);
    // The order would find a clash between comparisons of equal terms too, but only when it next checks.
    this.congruence.addPredicate(less, LESS_SYMBOL, [a, b]);
    this.order.addComparison(less, equal, a, b);
    const greater = this.comparisons.get(equal);
    if (greater === undefined) {
      this.comparisons.set(equal, less);
    } else {
      this.sat.addClause([less ^ 1, greater ^ 1]);
      this.sat.addClause([less, equal, greater]);
    }
    return less;
  }

  private application(term: Term, symbol: FunctionSymbol): number {
    if (term.args.length === 0) {
      return term.sort === BOOL ? this.newAtom() : this.congruence.addLeaf("variable");
    }
    const number = getOrCreate(this.symbols, symbol, () => LESS_SYMBOL + 1 + this.symbols.size);
    const args = term.args.map((arg) => this.codeOf(arg));
    if (term.sort !== BOOL) return this.congruence.addApplication(number, args);
    const literal = this.newAtom();
    this.congruence.addPredicate(literal, number, args);
    return literal;
  }

  private has(term: Term): boolean {
    return this.indexes[term.id] !== ABSENT;
  }

  private record(term: Term, code: number): void {
    this.indexes[term.id] = this.terms.push(term) - 1;
    this.codes.push(code);
  }

  private codeOf(term: Term): number {
    return this.codes[this.indexes[term.id] as number] as number;
  }

  private argumentCode(term: Term, index: number): number {
    return this.codeOf(term.args[index] as Term);
  }
}
