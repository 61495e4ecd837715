import type { ENode, Equalities } from "./equalities";
import { type Literal, NO_LITERAL, type Trail } from "./trail";

export const NO_NODE: ENode = -1;

/** Labels an edge between two applications whose arguments are equal. Other edges carry a true literal. */
export const CONGRUENT = -1;

/**
 * One tree per class, whose edges are the merges that made it (Nieuwenhuis and Oliveras). Later merges never change the
 * path between two nodes, so an equality can be explained long after it was found.
 */
export class ProofForest {
  /** Whether to explain by an equality atom that spans several edges. The lookups only pay off on hard queries. */
  takesShortcuts = false;
  private readonly parents: ENode[] = [];
  private readonly labels: number[] = [];
  private readonly ancestorStamps: number[] = [];
  private readonly edgeStamps: number[] = [];
  private stamp = 0;

  constructor(
    private readonly trail: Trail,
    private readonly args: readonly (readonly ENode[])[],
    private readonly equalities: Equalities,
  ) {}

  addNode(): void {
    this.parents.push(NO_NODE);
    this.labels.push(CONGRUENT);
    this.ancestorStamps.push(0);
    this.edgeStamps.push(0);
  }

  /** Turns `from` into the root of its tree, and hangs it below `to`. */
  link(from: ENode, to: ENode, label: number): void {
    let parent = to;
    let parentLabel = label;
    for (let node = from; node !== NO_NODE; ) {
      const oldParent = this.parents[node] as ENode;
      const oldLabel = this.labels[node] as number;
      this.parents[node] = parent;
      this.labels[node] = parentLabel;
      parent = node;
      parentLabel = oldLabel;
      node = oldParent;
    }
  }

  /** Later links may have turned the edge round. */
  unlink(a: ENode, b: ENode): void {
    this.parents[this.parents[a] === b ? a : b] = NO_NODE;
  }

  /**
   * Empties `pairs`, a flat list of equal nodes, and adds to `clause` the negation of each literal they rest on. The
   * nodes must have been equal when the trail reached `position`, and the literals all come before it.
   */
  explain(pairs: ENode[], clause: Literal[], position = this.trail.literals.length): Literal[] {
    const stamp = ++this.stamp;
    while (pairs.length > 0) {
      const a = pairs.pop() as ENode;
      const b = pairs.pop() as ENode;
      if (a === b || this.takeShortcut(a, b, position, clause)) continue;
      const path = this.pathBetween(a, b);
      for (let i = 1; i < path.length; i++) {
        const from = path[i - 1] as ENode;
        const to = path[i] as ENode;
        const spansTwo = path.length > 3 && i + 1 < path.length;
        if (spansTwo && this.takeShortcut(from, path[i + 1] as ENode, position, clause)) i++;
        else this.explainEdge(this.parents[from] === to ? from : to, stamp, pairs, clause);
      }
    }
    return clause;
  }

  /** Adds the pairs of arguments that make two applications congruent. */
  pushArguments(a: ENode, b: ENode, pairs: ENode[]): void {
    const left = this.args[a] as ENode[];
    const right = this.args[b] as ENode[];
    for (let i = 0; i < left.length; i++) pairs.push(left[i] as ENode, right[i] as ENode);
  }

  private takeShortcut(a: ENode, b: ENode, position: number, clause: Literal[]): boolean {
    const literal = this.takesShortcuts ? this.equalities.shortcut(a, b, position) : NO_LITERAL;
    if (literal !== NO_LITERAL) clause.push(literal ^ 1);
    return literal !== NO_LITERAL;
  }

  private explainEdge(child: ENode, stamp: number, pairs: ENode[], clause: Literal[]): void {
    if (this.edgeStamps[child] === stamp) return;
    this.edgeStamps[child] = stamp;
    const label = this.labels[child] as number;
    if (label === CONGRUENT) this.pushArguments(child, this.parents[child] as ENode, pairs);
    else clause.push(label ^ 1);
  }

  private pathBetween(a: ENode, b: ENode): ENode[] {
    const ancestor = this.commonAncestor(a, b);
    const path: ENode[] = [];
    const descent: ENode[] = [];
    for (let node = a; node !== ancestor; node = this.parents[node] as ENode) path.push(node);
    for (let node = b; node !== ancestor; node = this.parents[node] as ENode) descent.push(node);
    path.push(ancestor);
    while (descent.length > 0) path.push(descent.pop() as ENode);
    return path;
  }

  private commonAncestor(a: ENode, b: ENode): ENode {
    const stamp = ++this.stamp;
    for (let node = a; node !== NO_NODE; node = this.parents[node] as ENode) {
      this.ancestorStamps[node] = stamp;
      this.trail.steps++;
    }
    for (let node = b; node !== NO_NODE; node = this.parents[node] as ENode) {
      if (this.ancestorStamps[node] === stamp) return node;
    }
    throw new Error("Internal error: asked to explain an equality that does not hold");
  }
}
