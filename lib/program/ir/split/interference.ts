import type { Catalog, ForeignKey, Oid, Routine } from "../../../schema/catalog/types";
import type { EffectAnalysis } from "../effect-analysis";
import { SummaryBuilder } from "../effect-summary";
import type { EffectSummary, Program, Write } from "../types";

/**
 * The parts of one statement share a snapshot, and their AFTER triggers and foreign key checks wait until its end. This
 * class decides whether running the parts one after another is equivalent.
 */
export class InterferenceAnalysis {
  constructor(
    readonly catalog: Catalog,
    private readonly program: Program,
    readonly effects: EffectAnalysis,
    /** The function that has the statement. */
    private readonly routine: Routine,
  ) {}

  /** `last` is the last part's write, if it is one. */
  areIndependent(parts: readonly EffectSummary[], last: Write | null): boolean {
    const appended = last && this.onlyAppends(last) ? last.relation : null;
    return parts.every((first, index) =>
      parts
        .slice(index + 1)
        .every((second) => this.mayPrecede(first, second, second === parts.at(-1) ? appended : null)),
    );
  }

  /**
   * An UPDATE or DELETE doesn't see the rows that such a write adds to its table, whichever runs first. Their order can
   * only decide whether a key collides, and none collides needlessly if this write comes last.
   */
  private onlyAppends(write: Write): boolean {
    const relation = this.catalog.relations.get(write.relation);
    if (write.kind !== "insert" || write.onConflict || relation?.kind !== "table") return false;
    return relation.rules.length === 0 && !relation.triggers.some(({ commands }) => commands.includes("insert"));
  }

  /** Whether code with the effects `reader` may see a change made by code with the effects `writer`. */
  sees(reader: EffectSummary, writer: EffectSummary): boolean {
    const [seen, changed] = [this.effects.ofSummary(reader), this.effects.ofSummary(writer)];
    if ([seen, changed].some(({ anything, setsSession, settings }) => anything || setsSession || settings.size > 0))
      return true;
    return [...seen.reads, ...this.policyReads(seen)].some((oid) => changed.writes.has(oid));
  }

  private mayPrecede(first: EffectSummary, second: EffectSummary, appended: Oid | null): boolean {
    // The first part's own scans keep their snapshot either way, but the functions and triggers that it runs do not.
    const views = [...first.reads].filter((oid) => this.catalog.relations.get(oid)?.view);
    if (this.sees(second, first) || this.sees({ ...first, reads: new Set(views) }, second)) return false;
    const [early, late] = [this.effects.ofSummary(first).writes, this.effects.ofSummary(second).writes];
    const keysOf = (oid: Oid): readonly ForeignKey[] => this.catalog.relations.get(oid)?.foreignKeys ?? [];
    const changes = (writes: EffectSummary["writes"], oid: Oid, columns: readonly number[]): boolean =>
      columns.some((column) => writes.get(oid)?.update.has(column));
    const needsLateParent = [...early.keys()]
      .flatMap(keysOf)
      .some(({ target, targetColumns }) => late.get(target)?.insert || changes(late, target, targetColumns));
    const losesParent = [...late.keys()]
      .flatMap(keysOf)
      .some(({ target, targetColumns }) => early.get(target)?.delete || changes(early, target, targetColumns));
    const isOnlyAppended = (oid: Oid): boolean =>
      oid === appended &&
      !this.effects.ofSummary({ ...second, writes: new Map() }).writes.has(oid) &&
      !early.get(oid)?.insert;
    return !needsLateParent && !losesParent && ![...early.keys()].some((oid) => late.has(oid) && !isOnlyAppended(oid));
  }

  private policyReads({ reads, writes, calls }: EffectSummary): ReadonlySet<Oid> {
    const { catalog, program, routine } = this;
    const relations = [...reads, ...writes.keys()].flatMap((oid) => catalog.relations.get(oid) ?? []);
    const triggers = relations.flatMap((relation) => relation.triggers.map((trigger) => trigger.routine));
    const definers = [...calls, ...triggers]
      .flatMap((oid) => catalog.routines.get(oid) ?? [])
      .filter(({ securityDefiner }) => securityDefiner);
    const isUnbound = ({ owner }: { owner: string }): boolean => {
      const role = catalog.roles.get(owner);
      return role !== undefined && (role.superuser || role.bypassRls);
    };
    const found = new SummaryBuilder();
    if (routine.securityDefiner && [routine, ...definers, ...relations.filter(({ view }) => view)].every(isUnbound))
      return found.reads;
    // A set visits what is added while it is being iterated.
    const guarded = new Set(relations.map(({ oid }) => oid));
    for (const oid of guarded) {
      for (const { using, withCheck } of program.relations.get(oid)?.policies ?? []) {
        for (const clause of [using, withCheck]) if (clause) found.add(this.effects.of(clause));
      }
      for (const read of found.reads) guarded.add(read);
    }
    return found.reads;
  }
}
