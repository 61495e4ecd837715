import type { ENode } from "./equalities";
import { mix } from "./factory";
import { NO_NODE } from "./proof-forest";

/**
 * Finds applications of one symbol to equal arguments. An entry that a merge outdates stays where it is: lookups compare
 * current roots, and it is valid again once the merge is undone. So undoing is only dropping the newest entries.
 */
export class Signatures {
  private heads: number[] = new Array<number>(64).fill(-1);
  private readonly nodes: ENode[] = [];
  private readonly hashes: number[] = [];
  private readonly nextEntries: number[] = [];

  constructor(
    private readonly symbols: readonly number[],
    private readonly args: readonly (readonly ENode[])[],
    private readonly roots: readonly ENode[],
  ) {}

  get size(): number {
    return this.nodes.length;
  }

  /** An application congruent to `node`, perhaps itself. If there is none, records `node` and returns NO_NODE. */
  findOrAdd(node: ENode): ENode {
    let hash = mix(0, this.symbols[node] as number);
    for (const arg of this.args[node] as ENode[]) hash = mix(hash, this.roots[arg] as ENode);
    hash >>>= 2;
    let entry = this.heads[hash & (this.heads.length - 1)] as number;
    for (; entry !== -1; entry = this.nextEntries[entry] as number) {
      const candidate = this.nodes[entry] as ENode;
      if (this.hashes[entry] === hash && this.areCongruent(node, candidate)) return candidate;
    }
    if (this.size === this.heads.length) this.grow();
    this.nodes.push(node);
    this.hashes.push(hash);
    this.nextEntries.push(-1);
    this.chain(this.size - 1);
    return NO_NODE;
  }

  truncate(size: number): void {
    while (this.nodes.length > size) {
      this.nodes.pop();
      this.heads[(this.hashes.pop() as number) & (this.heads.length - 1)] = this.nextEntries.pop() as number;
    }
  }

  private areCongruent(a: ENode, b: ENode): boolean {
    if (this.symbols[a] !== this.symbols[b]) return false;
    const left = this.args[a] as ENode[];
    const right = this.args[b] as ENode[];
    for (let i = 0; i < left.length; i++) {
      if (this.roots[left[i] as ENode] !== this.roots[right[i] as ENode]) return false;
    }
    return true;
  }

  private chain(entry: number): void {
    const slot = (this.hashes[entry] as number) & (this.heads.length - 1);
    this.nextEntries[entry] = this.heads[slot] as number;
    this.heads[slot] = entry;
  }

  private grow(): void {
    this.heads = new Array<number>(this.heads.length * 4).fill(-1);
    for (let entry = 0; entry < this.size; entry++) this.chain(entry);
  }
}
