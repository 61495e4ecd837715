import { Dice } from "./dice";
import type { DroppablePart, Step } from "./model";

/** An app while it is being generated. Its names carry its seed, so that many apps fit in one database. */
export class AppDraft {
  readonly dice: Dice;
  readonly parts: DroppablePart[] = [];
  readonly steps: Step[] = [];
  /** A table's policies look directly only at earlier tables, but for a rare slip. */
  readonly tableNames: readonly string[];
  /** How often, in percent, a piece of the schema says something other than the rule. */
  readonly sloppiness: number;
  private names = 0;

  constructor(readonly seed: number) {
    this.dice = new Dice(seed);
    const count = this.dice.pick([1, 2, 2, 2, 2, 2, 2, 3]);
    this.tableNames = ["members", "docs", "notes"].slice(0, count).map((name) => `${name}_${seed}`);
    this.sloppiness = this.dice.pick([3, 8, 15, 25]);
  }

  slips(): boolean {
    return this.dice.chance(this.sloppiness);
  }

  name(stem: string): string {
    return `${stem}${++this.names}_${this.seed}`;
  }

  alias(): string {
    return `s${++this.names}`;
  }

  add(sql: string, seedable?: string): void {
    this.parts.push({ sql, seedable });
  }
}

/** TRUE in the oracle's copy of the schema while it stores a world. */
export const SEEDING = "current_setting('oracle.seeding') = 'on'";
