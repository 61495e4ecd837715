import { getOrCreate } from "../../core/collections";
import type { EffectAnalysis } from "../../program/ir/effect-analysis";
import type { EffectSummary, WriteKinds } from "../../program/ir/types";
import type { Relation } from "../../schema/catalog/types";

/** Whether writes of these kinds to a table matter to a query. `byCode` has those that are no foreign key's action. */
export type WriteTest = (kinds: WriteKinds, byCode: WriteKinds | undefined) => boolean;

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
  isMetBy(analysis: EffectAnalysis, effects: EffectSummary): boolean {
    const byCode = analysis.withoutCascades(effects).writes;
    for (const [{ oid }, tests] of this.tests) {
      const kinds = effects.writes.get(oid);
      if (effects.anything || (kinds && [...tests].some((test) => test(kinds, byCode.get(oid))))) return true;
    }
    return false;
  }
}
