import { getOrCreate, groupBy } from "../core/collections";
import { must } from "../core/unreachable";
import type { Congruence } from "./congruence";
import type { ENode } from "./equalities";
import type { LazyTheory } from "./sat";
import { type Conflict, FALSE_LITERAL, type Literal, TRUE_LITERAL, type Trail } from "./trail";
import type { Sort } from "./types";

/** While `literal` holds, `low` is below `high` unless `equal` holds. */
interface Edge {
  readonly low: ENode;
  readonly high: ENode;
  readonly literal: Literal;
  readonly equal: Literal;
}

interface Ranked<T> {
  readonly item: T;
  readonly rank: number;
}

/** How `findPath` reached a node: along an edge, or by an equality if `edge` is null. */
interface PathStep {
  readonly from: ENode;
  readonly edge: Edge | null;
}

/** A partial assignment is checked only after this many steps of other work for each edge. */
const STEPS_PER_EDGE = 4;

/**
 * Strict total orders. Every comparison comes with the equality of its sides, so under a complete assignment each one
 * between different classes is a strict edge one way or the other. An order then exists if there is no cycle.
 */
export class OrderTheory implements LazyTheory {
  /** After a check that found no conflict: the roots of the ordered classes, lowest first. Never changed in place. */
  ascending: readonly ENode[] = [];
  private readonly comparisons: Edge[] = [];
  private readonly constants = new Map<Sort, Ranked<ENode>[]>();
  private readonly ranked = new Set<ENode>();
  private edges: Edge[] | null = [];
  private nextCheck = 0;
  /** By root, valid for the current `stamp`: the class's last incoming edge not yet followed, and its visit's state. */
  private readonly incoming: number[] = [];
  private readonly states: number[] = [];
  private stamp = 0;

  constructor(
    private readonly trail: Trail,
    private readonly congruence: Congruence,
  ) {}

  /** The caller must rule out that `less` and `equal` both hold. */
  addComparison(less: Literal, equal: Literal, a: ENode, b: ENode): void {
    this.comparisons.push(
      { low: a, high: b, literal: less, equal: FALSE_LITERAL },
      { low: b, high: a, literal: less ^ 1, equal },
    );
    this.edges = null;
  }

  addRankedConstant(node: ENode, sort: Sort, rank: number): void {
    getOrCreate(this.constants, sort, () => []).push({ item: node, rank });
    this.ranked.add(node);
    this.edges = null;
  }

  check(complete: boolean): Conflict | null {
    const { trail } = this;
    if (!complete && (this.comparisons.length === 0 || trail.steps < this.nextCheck)) return null;
    this.edges ??= [...this.rankEdges(), ...this.comparisons];
    const { edges } = this;
    trail.steps += edges.length;
    this.nextCheck = trail.steps + STEPS_PER_EDGE * edges.length;
    const strict = edges.filter((edge) => trail.values[edge.literal] === 1 && trail.values[edge.equal] === -1);
    const closing = this.sortClasses(strict);
    if (closing !== null) return this.explainCycle(closing, edges);
    if (complete) this.ascending = this.lowerUnbounded(strict);
    return null;
  }

  private rankEdges(): Edge[] {
    return [...this.constants.values()]
      .flatMap(adjacentRanks)
      .map(([low, high]) => ({ low, high, literal: TRUE_LITERAL, equal: FALSE_LITERAL }));
  }

  /**
   * Sorts the classes into `ascending` by depth-first search, or returns an edge on a cycle. The search starts from the
   * constants, so a class comes as late as its upper bounds allow.
   */
  private sortClasses(edges: readonly Edge[]): Edge | null {
    const { incoming, states } = this;
    const { roots } = this.congruence;
    this.stamp += 3;
    const waiting = this.stamp;
    const open = waiting + 1;
    const done = waiting + 2;
    while (states.length < roots.length) {
      states.push(0);
      incoming.push(-1);
    }
    const starts: ENode[] = [];
    const enlist = (root: ENode): ENode => {
      if (states[root] === waiting) return root;
      states[root] = waiting;
      incoming[root] = -1;
      starts.push(root);
      return root;
    };
    for (const constants of this.constants.values()) for (const { item } of constants) enlist(item);
    const earlierEdges = edges.map((edge, index) => {
      enlist(roots[edge.low] as ENode);
      const high = enlist(roots[edge.high] as ENode);
      const earlier = incoming[high] as number;
      incoming[high] = index;
      return earlier;
    });

    const ascending: ENode[] = [];
    const path: ENode[] = [];
    for (const start of starts) {
      if (states[start] === waiting) path.push(start);
      while (path.length > 0) {
        const root = path[path.length - 1] as ENode;
        const index = incoming[root] as number;
        states[root] = index === -1 ? done : open;
        if (index === -1) {
          ascending.push(path.pop() as ENode);
          continue;
        }
        incoming[root] = earlierEdges[index] as number;
        const edge = edges[index] as Edge;
        const low = roots[edge.low] as ENode;
        if (states[low] === open) return edge;
        if (states[low] === waiting) path.push(low);
      }
    }
    this.ascending = ascending;
    return null;
  }

  /** Moves the classes with no constant below them to the front: there may be no real value between two constants. */
  private lowerUnbounded(edges: readonly Edge[]): ENode[] {
    const { roots } = this.congruence;
    const above = groupBy(edges, (edge) => roots[edge.low] as ENode);
    const bounded = new Set(this.ranked);
    for (const root of bounded) for (const edge of above.get(root) ?? []) bounded.add(roots[edge.high] as ENode);
    const front = this.ascending.filter((root) => !bounded.has(root));
    return front.concat(this.ascending.filter((root) => bounded.has(root)));
  }

  /** One strict edge is enough for a contradiction, so the clause needs at most one of the cycle's disequalities. */
  private explainCycle(closing: Edge, edges: readonly Edge[]): Conflict {
    const steps = this.findPath(closing.high, closing.low, edges);
    const clause = [closing.literal ^ 1];
    const equalities: ENode[] = [];
    let equal = closing.equal;
    for (let node = closing.low; node !== closing.high; ) {
      const { from, edge } = must(steps.get(node), "a path round the cycle");
      if (edge === null) equalities.push(from, node);
      else clause.push(edge.literal ^ 1);
      if (edge?.equal === FALSE_LITERAL) equal = FALSE_LITERAL;
      node = from;
    }
    clause.push(equal);
    return this.congruence.explainEqualities(equalities, clause);
  }

  /**
   * Searches upwards, using as few equalities as it can. A clause that says `a = b` where `a <= b` would do covers only
   * one of two cases, and a chain of such steps would need exponentially many clauses.
   */
  private findPath(start: ENode, goal: ENode, edges: readonly Edge[]): Map<ENode, PathStep> {
    const { roots } = this.congruence;
    const holding = edges.filter((edge) => this.trail.values[edge.literal] === 1);
    const above = groupBy(holding, (edge) => edge.low);
    const classes = groupBy([goal, ...above.keys()], (node) => roots[node] as ENode);
    const steps = new Map<ENode, PathStep>([[start, { from: start, edge: null }]]);
    const reach = (node: ENode, from: ENode, edge: Edge | null, queue: ENode[]): void => {
      if (steps.has(node)) return;
      steps.set(node, { from, edge });
      queue.push(node);
    };
    this.trail.steps += 2 * edges.length;
    for (let layer = [start]; layer.length > 0 && !steps.has(goal); ) {
      for (const node of layer) for (const edge of above.get(node) ?? []) reach(edge.high, node, edge, layer);
      const nextLayer: ENode[] = [];
      for (const node of layer) {
        for (const member of classes.get(roots[node] as ENode) ?? []) reach(member, node, null, nextLayer);
        classes.delete(roots[node] as ENode);
      }
      layer = nextLayer;
    }
    return steps;
  }
}

/** Every pair of items whose ranks differ with no rank between them, the lower first. */
export function adjacentRanks<T>(items: readonly Ranked<T>[]): [T, T][] {
  const groups = [...groupBy(items, ({ rank }) => rank)].sort(([a], [b]) => (a < b ? -1 : 1));
  const pairs: [T, T][] = [];
  let lower: readonly Ranked<T>[] = [];
  for (const [, group] of groups) {
    for (const low of lower) for (const high of group) pairs.push([low.item, high.item]);
    lower = group;
  }
  return pairs;
}
