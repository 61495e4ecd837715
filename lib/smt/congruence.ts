import type { ENode } from "./equalities";
import { Equalities } from "./equalities";
import { CONGRUENT, NO_NODE, ProofForest } from "./proof-forest";
import type { Theory } from "./sat";
import { Signatures } from "./signatures";
import { type Conflict, type Literal, NO_LITERAL, THEORY_REASON, TRUE_LITERAL, type Trail } from "./trail";

const TRUE_NODE: ENode = 0;
const FALSE_NODE: ENode = 1;
const NO_SYMBOL = -1;
/** Shared by every list that is still empty. */
const NONE: number[] = [];

/**
 * Backtrackable congruence closure with distinct constants. A class's constant is always its root. A disequality needs
 * no record: merging the sides of an equality implies its literal, which is a conflict if the literal is false.
 * Nodes and atoms are added at level 0 only.
 */
export class Congruence implements Theory {
  readonly roots: ENode[] = [];
  /** Each class is a ring. */
  private readonly nextInClass: ENode[] = [];
  private readonly sizes: number[] = [];
  private readonly isConstant: boolean[] = [];
  private readonly symbols: number[] = [];
  private readonly args: (readonly ENode[])[] = [];
  /** By node: the applications that take it as an argument. */
  private readonly uses: ENode[][] = [];
  /** By node, in threes: another node, what follows if they are equal, and what if they equal different constants. */
  private readonly watches: number[][] = [];
  /** By literal: the pairs of nodes that it makes equal. */
  private readonly merges: ENode[][] = [];
  /** By literal: the two nodes whose watch implied it. The first is kept at the positive literal. */
  private readonly causes: ENode[] = [];
  /** In threes: two nodes to merge, and the label of their edge. */
  private readonly pending: number[] = [];
  /** In fives: the level, the absorbed root, the ends of the new edge, and the number of signatures before. */
  private readonly history: number[] = [];
  private readonly equalities: Equalities;
  private readonly forest: ProofForest;
  private readonly signatures = new Signatures(this.symbols, this.args, this.roots);
  private propagated = 0;

  constructor(private readonly trail: Trail) {
    this.equalities = new Equalities(trail);
    this.forest = new ProofForest(trail, this.args, this.equalities);
    this.addLeaf("constant"); // TRUE_NODE
    this.addLeaf("constant"); // FALSE_NODE
  }

  addLeaf(kind: "constant" | "variable"): ENode {
    return this.addNode(NO_SYMBOL, NONE, kind === "constant");
  }

  /** A symbol must always take the same number of arguments. */
  addApplication(symbol: number, args: readonly ENode[]): ENode {
    const node = this.addNode(symbol, args, false);
    for (const arg of args) listAt(this.uses, arg).push(node);
    this.findCongruent(node);
    return node;
  }

  equality(a: ENode, b: ENode, newAtom: () => Literal): Literal {
    let literal = this.equalities.find(a, b);
    if (literal === undefined) {
      literal = newAtom();
      this.addEquality(literal, a, b);
    }
    return literal;
  }

  /** The literal must be new. */
  addPredicate(literal: Literal, symbol: number, args: readonly ENode[]): void {
    const node = this.addApplication(symbol, args);
    this.addEquality(literal, node, TRUE_NODE);
    this.mergeWhen(literal ^ 1, node, FALSE_NODE);
  }

  addIte(condition: Literal, whenTrue: ENode, whenFalse: ENode): ENode {
    const node = this.addLeaf("variable");
    this.mergeWhen(condition, node, whenTrue);
    this.mergeWhen(condition ^ 1, node, whenFalse);
    this.watch(node, whenTrue, NO_LITERAL, condition ^ 1);
    this.watch(node, whenFalse, NO_LITERAL, condition);
    return node;
  }

  propagate(): Conflict | null {
    const { pending, merges } = this;
    const { literals } = this.trail;
    for (;;) {
      while (pending.length > 0) {
        const label = pending.pop() as number;
        const conflict = this.merge(pending.pop() as ENode, pending.pop() as ENode, label);
        if (conflict !== null) return conflict;
      }
      if (this.propagated === literals.length) return null;
      const literal = literals[this.propagated++] as Literal;
      if (literal >= merges.length) continue;
      const pairs = merges[literal] as ENode[];
      for (let i = 0; i < pairs.length; i += 2) pending.push(pairs[i] as ENode, pairs[i + 1] as ENode, literal);
    }
  }

  explain(variable: number): readonly Literal[] {
    const literal = 2 * variable;
    const pairs = this.watchPairs(this.causes[literal] as ENode, this.causes[literal + 1] as ENode);
    return this.forest.explain(pairs, [], this.trail.positionOf(literal));
  }

  refine(newAtom: () => Literal): void {
    this.forest.takesShortcuts = true;
    for (const [a, b] of this.equalities.takeWanted()) this.equality(a, b, newAtom);
  }

  /** Adds to `clause` the negation of each literal that the equalities, a flat list of pairs, rest on. */
  explainEqualities(pairs: ENode[], clause: Literal[]): Literal[] {
    return this.forest.explain(pairs, clause);
  }

  backtrack(): void {
    const { history, pending, trail } = this;
    while (pending.length > 0) pending.pop();
    this.propagated = Math.min(this.propagated, trail.literals.length);
    while (history.length > 0 && (history[history.length - 5] as number) > trail.level) {
      this.signatures.truncate(history.pop() as number);
      this.forest.unlink(history.pop() as ENode, history.pop() as ENode);
      const absorbed = history.pop() as ENode;
      history.pop();
      const root = this.rootOf(absorbed);
      this.spliceRings(absorbed, root);
      this.sizes[root] = (this.sizes[root] as number) - (this.sizes[absorbed] as number);
      this.setRoot(absorbed, absorbed);
    }
  }

  private addNode(symbol: number, args: readonly ENode[], isConstant: boolean): ENode {
    const node = this.roots.length;
    this.roots.push(node);
    this.nextInClass.push(node);
    this.sizes.push(1);
    this.isConstant.push(isConstant);
    this.symbols.push(symbol);
    this.args.push(args);
    this.uses.push(NONE);
    this.watches.push(NONE);
    this.forest.addNode();
    return node;
  }

  private addEquality(literal: Literal, a: ENode, b: ENode): void {
    this.equalities.add(a, b, literal);
    this.mergeWhen(literal, a, b);
    this.watch(a, b, literal, literal ^ 1);
    this.notify(a, b, literal, literal ^ 1);
  }

  private mergeWhen(literal: Literal, a: ENode, b: ENode): void {
    while (this.merges.length <= (literal | 1)) {
      this.merges.push(NONE);
      this.causes.push(NO_NODE);
    }
    if (this.trail.values[literal] === 1) this.pending.push(a, b, literal);
    else listAt(this.merges, literal).push(a, b);
  }

  /** Only an absorbed class reads its watches, and a constant is never absorbed. */
  private watch(a: ENode, b: ENode, ifEqual: Literal, ifApart: Literal): void {
    if (!this.isConstant[a]) listAt(this.watches, a).push(b, ifEqual, ifApart);
    if (!this.isConstant[b]) listAt(this.watches, b).push(a, ifEqual, ifApart);
  }

  private merge(a: ENode, b: ENode, label: number): Conflict | null {
    const rootA = this.rootOf(a);
    const rootB = this.rootOf(b);
    if (rootA === rootB) return null;
    if (this.isConstant[rootA] && this.isConstant[rootB]) {
      const pairs = [a, rootA, b, rootB];
      if (label === CONGRUENT) this.forest.pushArguments(a, b, pairs);
      return this.forest.explain(pairs, label === CONGRUENT ? [] : [label ^ 1]);
    }
    const isLarger = (this.sizes[rootA] as number) > (this.sizes[rootB] as number);
    const keepA = this.isConstant[rootA] || (isLarger && !this.isConstant[rootB]);
    return keepA ? this.absorb(b, a, label) : this.absorb(a, b, label);
  }

  /** Moves the class of `from` into the class of `into`. */
  private absorb(from: ENode, into: ENode, label: number): Conflict | null {
    const { level } = this.trail;
    const absorbed = this.rootOf(from);
    const root = this.rootOf(into);
    if (level > 0) this.history.push(level, absorbed, from, into, this.signatures.size);
    this.forest.link(from, into, level > 0 ? label : TRUE_LITERAL);
    this.setRoot(absorbed, root);
    this.spliceRings(absorbed, root);
    this.sizes[root] = (this.sizes[root] as number) + (this.sizes[absorbed] as number);

    // The absorbed members now follow the root in its ring, and their old root comes last.
    for (let member = root; member !== absorbed; ) {
      member = this.nextInClass[member] as ENode;
      const watches = this.watches[member] as number[];
      const uses = this.uses[member] as ENode[];
      this.trail.steps += 1 + (watches.length >> 3) + uses.length;
      for (let i = 0; i < watches.length; i += 3) {
        const conflict = this.notify(member, watches[i] as ENode, watches[i + 1] as Literal, watches[i + 2] as Literal);
        if (conflict !== null) return conflict;
      }
      for (const use of uses) this.findCongruent(use);
    }
    return null;
  }

  private notify(a: ENode, b: ENode, ifEqual: Literal, ifApart: Literal): Conflict | null {
    const rootA = this.rootOf(a);
    const rootB = this.rootOf(b);
    if (rootA !== rootB && !(this.isConstant[rootA] && this.isConstant[rootB])) return null;
    const literal = rootA === rootB ? ifEqual : ifApart;
    if (literal === NO_LITERAL || this.trail.values[literal] === 1) return null;
    if (this.trail.values[literal] === -1) return this.forest.explain(this.watchPairs(a, b), [literal]);
    this.causes[literal & ~1] = a;
    this.causes[literal | 1] = b;
    this.trail.assign(literal, THEORY_REASON);
    return null;
  }

  /** The equalities that set off a watch. */
  private watchPairs(a: ENode, b: ENode): ENode[] {
    const rootA = this.rootOf(a);
    const rootB = this.rootOf(b);
    return rootA === rootB ? [a, b] : [a, rootA, b, rootB];
  }

  private findCongruent(application: ENode): void {
    const twin = this.signatures.findOrAdd(application);
    if (twin === NO_NODE || this.rootOf(twin) === this.rootOf(application)) return;
    this.pending.push(application, twin, CONGRUENT);
  }

  private rootOf(node: ENode): ENode {
    return this.roots[node] as ENode;
  }

  private setRoot(start: ENode, root: ENode): void {
    let member = start;
    do {
      this.roots[member] = root;
      member = this.nextInClass[member] as ENode;
    } while (member !== start);
  }

  /** Joins two rings, or parts them again. */
  private spliceRings(a: ENode, b: ENode): void {
    const afterA = this.nextInClass[a] as ENode;
    this.nextInClass[a] = this.nextInClass[b] as ENode;
    this.nextInClass[b] = afterA;
  }
}

/** The list at `index`, safe to add to. */
function listAt(lists: number[][], index: number): number[] {
  if (lists[index] === NONE) lists[index] = [];
  return lists[index] as number[];
}
