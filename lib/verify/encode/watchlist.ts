import { getOrCreate } from "../../core/collections";
import type { EffectSummary, WriteKinds } from "../../program/ir/types";
import type { Relation } from "../../schema/catalog/types";

/** Whether writes of these kinds to a table matter to a query. */
export type WriteTest = (kinds: WriteKinds) => boolean;

const ANY_WRITE: WriteTest = () => true;

/**
 * The writes that a query looks at. Triggers and cascades that may make one are encoded, and the rest are havocked. So
 * a query that looks for a row effect must watch every write that could be one.
 */
export class Watchlist {
  private readonly tests = new Map<Relation, Set<WriteTest>>();

  constructor(tables: Iterable<Relation> = []) {
    for (const table of tables) this.add(table);
  }

  get tables(): Iterable<Relation> {
    return this.tests.keys();
  }

  has(table: Relation): boolean {
    return this.tests.has(table);
  }

  add(table: Relation, test: WriteTest = ANY_WRITE): void {
    getOrCreate(this.tests, table, () => new Set()).add(test);
  }

  /** Whether code with these effects may make a watched write. */
  isMetBy({ anything, writes }: EffectSummary): boolean {
    for (const [table, tests] of this.tests) {
      const kinds = writes.get(table.oid);
      if (anything || (kinds && [...tests].some((test) => test(kinds)))) return true;
    }
    return false;
  }
}
