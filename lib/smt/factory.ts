import { getOrCreate } from "../core/collections";
import { must } from "../core/unreachable";
import type { FunctionSymbol, Sort, Term } from "./types";

const NO_ARGS: readonly Term[] = [];

export const BOOL: Sort = { name: "Bool" };
export const TRUE: Term = { id: 0, kind: "true", sort: BOOL, args: NO_ARGS };
export const FALSE: Term = { id: 1, kind: "false", sort: BOOL, args: NO_ARGS };

type Operator = "not" | "and" | "or" | "ite" | "eq" | "lt";
const HASH_SEEDS: Record<Operator, number> = { not: 1, and: 2, or: 3, ite: 4, eq: 5, lt: 6 };

/** Comparisons are pushed into a choice among constants only up to this many leaves, which bounds the recursion. */
const MAX_CONSTANT_LEAVES = 32;

/** The only maker of terms. Constructors simplify as they build. Terms of two factories must not be mixed. */
export class Terms {
  private readonly all: Term[] = [TRUE, FALSE];
  private readonly buckets = new Map<number, Term[]>();
  private readonly sorts = new Map<string, Sort>();
  private readonly constants = new Map<Sort, Map<string, Term>>();
  private readonly symbols = new Map<string, FunctionSymbol[]>();
  private readonly variables = new Map<FunctionSymbol, Term>();
  private readonly constantLeaves = new Map<Term, number>();
  /** By term id: which call of `junction` last met the term, negative if it met it negated. */
  private readonly stamps: number[] = [0, 0];
  private stamp = 0;

  /** How many terms exist. Every id is below it. */
  get size(): number {
    return this.all.length;
  }

  owns(term: Term): boolean {
    return this.all[term.id] === term;
  }

  sort(name: string): Sort {
    if (name === BOOL.name) return BOOL;
    return getOrCreate(this.sorts, name, () => ({ name }));
  }

  /** A constant keeps the rank, or the lack of one, that it was first made with. */
  constant(sort: Sort, text: string, rank: number | null = null): Term {
    if (sort === BOOL) throw new Error("The only Bool constants are TRUE and FALSE");
    if (Number.isNaN(rank)) throw new Error(`The rank of constant ${text} is not a number`);
    const byText = getOrCreate(this.constants, sort, () => new Map<string, Term>());
    const term = getOrCreate(byText, text, () =>
      this.add({ id: this.size, kind: "constant", sort, args: NO_ARGS, text, rank }),
    );
    if (term.kind === "constant" && rank !== null && term.rank !== null && term.rank !== rank) {
      throw new Error(`Constant ${text} has two ranks: ${term.rank} and ${rank}`);
    }
    return term;
  }

  /** A variable that differs from every other, whatever its name. */
  fresh(name: string, sort: Sort): Term {
    return this.newVariable({ name: `${name}!${this.size}`, parameters: [], result: sort });
  }

  variable(name: string, sort: Sort): Term {
    return this.apply(name, NO_ARGS, sort);
  }

  apply(name: string, args: readonly Term[], result: Sort): Term {
    const symbol = this.symbol(name, args, result);
    if (args.length === 0) return getOrCreate(this.variables, symbol, () => this.newVariable(symbol));
    let seed = 7;
    for (let i = 0; i < name.length; i++) seed = mix(seed, name.charCodeAt(i));
    const bucket = this.bucket(seed, args);
    for (const term of bucket) {
      if (term.kind === "apply" && term.symbol === symbol && sameArgs(term.args, args)) return term;
    }
    const term = this.add({ id: this.size, kind: "apply", sort: result, args: [...args], symbol });
    bucket.push(term);
    return term;
  }

  not(a: Term): Term {
    expectSort(a, BOOL, "not");
    if (a === TRUE) return FALSE;
    if (a === FALSE) return TRUE;
    return a.kind === "not" ? argument(a, 0) : this.intern("not", BOOL, [a]);
  }

  /** Keeps the order of its operands, and leaves nested conjunctions whole so that they stay shared. */
  and(...terms: readonly Term[]): Term {
    return this.junction("and", terms, TRUE, FALSE);
  }

  /** Keeps the order of its operands, and leaves nested disjunctions whole so that they stay shared. */
  or(...terms: readonly Term[]): Term {
    return this.junction("or", terms, FALSE, TRUE);
  }

  implies(a: Term, b: Term): Term {
    return this.or(this.not(a), b);
  }

  iff(a: Term, b: Term): Term {
    expectSort(b, BOOL, "iff");
    return this.ite(a, b, this.not(b));
  }

  eq(a: Term, b: Term): Term {
    expectSort(b, a.sort, "eq");
    if (a === b) return TRUE;
    if (a.sort === BOOL) return this.iff(a, b);
    if (a.kind === "constant" && b.kind === "constant") return FALSE;
    return this.compareLeaves("eq", a, b) ?? this.intern("eq", BOOL, a.id < b.id ? [a, b] : [b, a]);
  }

  lt(a: Term, b: Term): Term {
    expectSort(b, a.sort, "lt");
    if (a.sort === BOOL) throw new Error("lt: Bool has no order");
    if (a === b) return FALSE;
    if (a.kind === "constant" && b.kind === "constant" && a.rank !== null && b.rank !== null && a.rank !== b.rank) {
      return a.rank < b.rank ? TRUE : FALSE;
    }
    return this.compareLeaves("lt", a, b) ?? this.intern("lt", BOOL, [a, b]);
  }

  ite(condition: Term, whenTrue: Term, whenFalse: Term): Term {
    expectSort(condition, BOOL, "ite");
    expectSort(whenFalse, whenTrue.sort, "ite");
    if (condition === TRUE) return whenTrue;
    if (condition === FALSE) return whenFalse;
    if (whenTrue.sort === BOOL) return this.booleanIte(condition, whenTrue, whenFalse);
    if (condition.kind === "not") return this.ite(argument(condition, 0), whenFalse, whenTrue);
    const a = whenTrue.kind === "ite" && whenTrue.args[0] === condition ? argument(whenTrue, 1) : whenTrue;
    const b = whenFalse.kind === "ite" && whenFalse.args[0] === condition ? argument(whenFalse, 2) : whenFalse;
    if (a === b) return a;
    const term = this.intern("ite", a.sort, [condition, a, b]);
    const leaves = this.countConstantLeaves(a) + this.countConstantLeaves(b);
    if (leaves <= MAX_CONSTANT_LEAVES) this.constantLeaves.set(term, leaves);
    return term;
  }

  private booleanIte(condition: Term, a: Term, b: Term): Term {
    if (a === b) return a;
    const otherwise = this.not(condition);
    if (a === TRUE || a === condition) return this.or(condition, b);
    if (a === FALSE || a === otherwise) return this.and(otherwise, b);
    if (b === TRUE || b === otherwise) return this.or(otherwise, a);
    if (b === FALSE || b === condition) return this.and(condition, a);
    return this.or(this.and(condition, a), this.and(otherwise, b));
  }

  private countConstantLeaves(term: Term): number {
    return term.kind === "constant" ? 1 : (this.constantLeaves.get(term) ?? Number.POSITIVE_INFINITY);
  }

  /** A constant compared with a choice among constants depends only on the choice's conditions. */
  private compareLeaves(operator: "eq" | "lt", a: Term, b: Term): Term | null {
    if (a.kind === "constant" && this.constantLeaves.has(b)) {
      return this.ite(argument(b, 0), this[operator](a, argument(b, 1)), this[operator](a, argument(b, 2)));
    }
    if (b.kind === "constant" && this.constantLeaves.has(a)) {
      return this.ite(argument(a, 0), this[operator](argument(a, 1), b), this[operator](argument(a, 2), b));
    }
    return null;
  }

  private junction(kind: "and" | "or", terms: readonly Term[], neutral: Term, absorbing: Term): Term {
    for (const term of terms) expectSort(term, BOOL, kind);
    const stamp = ++this.stamp;
    const operands: Term[] = [];
    for (const term of terms) {
      if (term === absorbing) return absorbing;
      if (term === neutral) continue;
      const negated = term.kind === "not";
      const id = negated ? argument(term, 0).id : term.id;
      const mark = negated ? -stamp : stamp;
      if (this.stamps[id] === -mark) return absorbing;
      if (this.stamps[id] === mark) continue;
      this.stamps[id] = mark;
      operands.push(term);
    }
    return operands.length > 1 ? this.intern(kind, BOOL, operands) : (operands[0] ?? neutral);
  }

  private symbol(name: string, args: readonly Term[], result: Sort): FunctionSymbol {
    const overloads = getOrCreate(this.symbols, name, () => []);
    for (const symbol of overloads) {
      const { parameters } = symbol;
      if (symbol.result !== result || parameters.length !== args.length) continue;
      if (args.every((arg, i) => arg.sort === parameters[i])) return symbol;
    }
    const parameters = args.map((arg) => arg.sort);
    if (parameters.includes(BOOL)) throw new Error(`apply: ${name} cannot take a Bool argument`);
    const symbol = { name, parameters, result };
    overloads.push(symbol);
    return symbol;
  }

  private newVariable(symbol: FunctionSymbol): Term {
    return this.add({ id: this.size, kind: "apply", sort: symbol.result, args: NO_ARGS, symbol });
  }

  private intern(kind: Operator, sort: Sort, args: readonly Term[]): Term {
    const bucket = this.bucket(HASH_SEEDS[kind], args);
    for (const term of bucket) {
      if (term.kind === kind && sameArgs(term.args, args)) return term;
    }
    const term = this.add({ id: this.size, kind, sort, args });
    bucket.push(term);
    return term;
  }

  private bucket(seed: number, args: readonly Term[]): Term[] {
    let hash = mix(0, seed);
    for (const arg of args) hash = mix(hash, arg.id);
    let bucket = this.buckets.get(hash >> 2);
    if (bucket === undefined) {
      bucket = [];
      this.buckets.set(hash >> 2, bucket);
    }
    return bucket;
  }

  private add(term: Term): Term {
    this.all.push(term);
    this.stamps.push(0);
    return term;
  }
}

export function argument(term: Term, index: number): Term {
  return must(term.args[index], "an argument");
}

export function mix(hash: number, value: number): number {
  const product = Math.imul(hash ^ value, 0x9e3779b1);
  return ((product ^ (product >>> 15)) + 0x7f4a7c15) | 0;
}

function sameArgs(a: readonly Term[], b: readonly Term[]): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

function expectSort(term: Term, sort: Sort, operator: string): void {
  if (term.sort !== sort) throw new Error(`${operator}: expected a term of sort ${sort.name}, got ${term.sort.name}`);
}
