import { BOOL, FALSE, type Terms, TRUE } from "../../lib/smt/factory";
import type { Model, Sort, Term } from "../../lib/smt/types";

/** A small seeded generator (mulberry32), so that a failure names the seed that repeats it. */
export class Random {
  constructor(private state: number) {}

  below(bound: number): number {
    this.state = (this.state + 0x6d2b79f5) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 15), this.state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) % bound;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)] as T;
  }

  list<T>(length: number, make: (index: number) => T): T[] {
    return Array.from({ length }, (_, index) => make(index));
  }
}

export const FEATURES = ["functions", "predicates", "constants", "ite", "order", "booleans"] as const;
export type Feature = (typeof FEATURES)[number];

const RANKS = [null, 0, 1, 1, 2, 3.5, -7, Number.NEGATIVE_INFINITY, Number.POSITIVE_INFINITY];

/** Random formulas over a pool of terms that is small enough for them to interfere, and that grows between rounds. */
export class Formulas {
  private readonly pools = new Map<Sort, Term[]>();
  private readonly sorts: Sort[];
  private readonly atoms: Term[] = [];

  constructor(
    private readonly terms: Terms,
    private readonly random: Random,
    private readonly features: readonly Feature[],
    private readonly size: number,
  ) {
    this.sorts = random.list(1 + random.below(2), (i) => terms.sort(`s${i}`));
    for (const sort of this.sorts) {
      const variables = random.list(2 + random.below(size), (i) => terms.variable(`x${i}`, sort));
      const constantCount = features.includes("constants") ? 1 + random.below(4) : 0;
      const constants = random.list(constantCount, (i) => terms.constant(sort, `c${i}`, random.pick(RANKS)));
      this.pools.set(sort, [...variables, ...constants]);
    }
    for (let i = 0; i < size; i++) this.grow();
  }

  grow(): void {
    const { terms, random } = this;
    const sort = random.pick(this.sorts);
    const pool = this.pools.get(sort) as Term[];
    if (this.features.includes("functions")) pool.push(terms.apply("f", this.arguments(), sort));
    if (this.features.includes("ite")) pool.push(terms.ite(this.formula(1), this.term(sort), this.term(sort)));
    if (this.features.includes("constants") && random.below(4) === 0) {
      pool.push(terms.constant(sort, `c${terms.size}`, random.pick(RANKS)));
    }
  }

  assertion(): Term {
    const { terms, random } = this;
    const shape = random.below(10);
    if (shape === 0) return this.formula(3);
    if (shape > 1) return terms.or(...random.list(2 + random.below(2), () => this.formula(random.below(2))));
    const member = this.term(random.pick(this.sorts));
    return terms.or(...random.list(2 + random.below(3), () => terms.eq(member, this.term(member.sort))));
  }

  formula(depth: number): Term {
    const { terms, random } = this;
    if (depth === 0) return random.below(2) === 0 ? this.atom() : terms.not(this.atom());
    const operand = () => this.formula(random.below(depth));
    return random.pick([
      () => terms.and(operand(), operand()),
      () => terms.and(operand(), operand(), operand()),
      () => terms.or(operand(), operand()),
      () => terms.not(terms.or(operand(), operand())),
      () => terms.iff(operand(), operand()),
      () => terms.ite(operand(), operand(), operand()),
    ])();
  }

  private atom(): Term {
    if (this.atoms.length > 0 && this.random.below(4) === 0) return this.random.pick(this.atoms);
    let atom = this.newAtom();
    while (atom === TRUE || atom === FALSE) atom = this.newAtom();
    this.atoms.push(atom);
    return atom;
  }

  private newAtom(): Term {
    const { terms, random } = this;
    const sort = random.pick(this.sorts);
    const feature = random.below(3) === 0 ? null : random.pick(this.features);
    if (feature === "order") return terms.lt(this.term(sort), this.term(sort));
    if (feature === "predicates") return terms.apply("p", this.arguments(), BOOL);
    if (feature === "booleans") return terms.variable(`b${random.below(2 * this.size)}`, BOOL);
    return terms.eq(this.term(sort), this.term(sort));
  }

  private arguments(): Term[] {
    return this.random.list(1 + this.random.below(2), () => this.term(this.random.pick(this.sorts)));
  }

  private term(sort: Sort): Term {
    return this.random.pick(this.pools.get(sort) as Term[]);
  }
}

export function subterms(roots: readonly Term[]): Set<Term> {
  const all = new Set(roots);
  for (const term of all) for (const arg of term.args) all.add(arg);
  return all;
}

/** Throws unless the model's values for these terms obey the meaning of every operator. Shares no code with the solver. */
export function checkModel(model: Model, terms: ReadonlySet<Term>): void {
  const value = (term: Term) => (term.sort === BOOL ? model.holds(term) : model.representative(term));
  const tables = new Map<object, Map<string, Term | boolean>>();
  const meaning = (term: Term): Term | boolean => {
    const [a, b, c] = term.args as [Term, Term, Term];
    switch (term.kind) {
      case "true":
      case "false":
        return term.kind === "true";
      case "constant":
        return term;
      case "not":
        return !value(a);
      case "and":
        return term.args.every(value);
      case "or":
        return term.args.some(value);
      case "eq":
        return value(a) === value(b);
      case "lt":
        return model.position(a) < model.position(b);
      case "ite":
        return value(value(a) ? b : c);
      case "apply": {
        const table = tables.get(term.symbol) ?? new Map();
        const key = term.args.map((arg) => model.representative(arg).id).join();
        tables.set(term.symbol, table.set(key, table.get(key) ?? value(term)));
        return table.get(key);
      }
    }
  };
  for (const term of terms) demand(value(term) === meaning(term), `the value of ${term.kind} term ${term.id}`);

  const values = [...terms].filter((term) => term.sort !== BOOL);
  for (const a of values) {
    demand(model.representative(a).sort === a.sort, `the sort of term ${a.id}`);
    for (const b of values.filter((other) => other.sort === a.sort)) {
      const gap = model.position(b) - model.position(a);
      demand((gap === 0) === (value(a) === value(b)), `the positions of terms ${a.id} and ${b.id}`);
      if (a.kind === "constant" && b.kind === "constant" && a.rank !== null && b.rank !== null && a.rank < b.rank) {
        demand(gap > 0, `the order of constants ${a.text} and ${b.text}`);
      }
    }
  }
}

function demand(condition: boolean, what: string): void {
  if (!condition) throw new Error(`The model is wrong about ${what}`);
}
