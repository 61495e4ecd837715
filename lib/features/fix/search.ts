/**
 * Searches for one migration that verifies. Each round applies the current remedy of every cause together, and advances
 * only the causes that are blamed for a failure. So a hundred faults take about as many loads as two.
 */

import { must } from "../../core/unreachable";
import type { FixSubject } from "../../diagnose/findings/subject";
import { keyOf } from "../../schema/catalog/keys";
import { objectOf } from "../../verify/checks/cache/dependencies";
import { keysOf } from "../../verify/checks/cache/query-cache";
import type { Analysis } from "../../verify/checks/types";
import { type FixCause, fixCauseOf } from "./causes";
import type { Remedy } from "./remedy";
import { stepsOf, targetsOf } from "./sql/migration";
import type { Retry } from "./types";
import { Counterparts } from "./verify/counterparts";
import { type DependencyLayers, dependenciesOfTable, layersFrom } from "./verify/dependency-layers";
import { gainsIn } from "./verify/gains";
import { isSideEffect, type Loss, lossesIn, sideEffectsInWords } from "./verify/losses";
import { type FixOutcome, type FixTarget, faultIn, fixOutcomeOf, isWorse } from "./verify/outcome";
import type { PatchVerifier, VerifiedSchema } from "./verify/patch-verifier";

/** The number of rounds in which new remedies are tried. The count restarts when lost access is first checked. */
const EXPLORING_ROUNDS = 8;

/** The search's state for one cause. */
interface Choice {
  readonly cause: FixCause;
  /** The findings that have this cause. */
  readonly targets: Set<FixTarget>;
  /** The rank of the current remedy. Null once the cause is dropped from the migration. */
  rank: number | null;
  /** Whether this is the last rank to be tried. */
  isFinal: boolean;
  /** Among the harmless remedies that fixed only some findings, the one that fixed the most. */
  fallback: { readonly rank: number; readonly helped: number } | null;
  /**
   * The remedy to try in place of a revoke, until it fails too. `isCertain` is true if its loss of access was replayed.
   */
  compromise: { readonly remedy: Remedy; readonly isCertain: boolean } | null;
  /** What was wrong with the first remedy that failed. */
  obstacle: string | null;
}

export type Resolution =
  | { readonly kind: "proved"; readonly remedies: readonly Remedy[]; readonly retry: Retry }
  | { readonly kind: "advice"; readonly remedies: readonly Remedy[]; readonly obstacle: string };

export interface Solution {
  /** The verified remedies, and the schema after them. `after` is null if nothing verified. */
  readonly remedies: readonly Remedy[];
  readonly after: VerifiedSchema | null;
  readonly resolutions: ReadonlyMap<FixTarget, Resolution>;
}

/** With `rank`, each cause of the targets tries only its remedy of that rank. */
export function searchRemedies(
  patchVerifier: PatchVerifier,
  targets: readonly FixTarget[],
  rank: number | null = null,
): Promise<Solution> {
  return new Search(patchVerifier, targets, rank).run();
}

class Search {
  private readonly original: Analysis;
  private readonly choices = new Map<FixCause, Choice>();
  private readonly outcomes = new Map<FixTarget, FixOutcome>();
  private readonly sideEffects = new Map<Choice, Loss[]>();
  private round = 0;
  /** The round in which losses were first looked for. */
  private firstLossRound: number | null = null;
  /** The choices that have changed since the migration was last loaded. */
  private moved = new Set<Choice>();

  constructor(
    private readonly patchVerifier: PatchVerifier,
    private readonly targets: readonly FixTarget[],
    private readonly pinned: number | null,
  ) {
    this.original = patchVerifier.original.analysis;
    for (const target of targets) {
      const choice = this.choose(target.subject, [target]);
      if (pinned !== null && choice.rank !== null)
        Object.assign(choice, { rank: this.firstRank(choice), isFinal: true });
    }
  }

  async run(): Promise<Solution> {
    for (; this.active().length > 0; this.round++) {
      this.followRevokes();
      this.moved = new Set();
      const after = await this.load();
      if (!after) continue;
      await this.judgeTargets(after);
      this.judgeOtherCells(after);
      if (this.moved.size === 0) this.leaveOutUseless();
      if (this.moved.size === 0) await this.judgeLosses(after);
      if (this.moved.size === 0) await this.judgeGains(after);
      if (this.moved.size === 0) return this.solution(after);
    }
    return this.solution(null);
  }

  /** After the exploring rounds, a cause whose remedy fails is dropped. */
  private get isExploring(): boolean {
    return this.round < (this.firstLossRound ?? 0) + EXPLORING_ROUNDS;
  }

  private firstRank({ cause }: Choice): number {
    return this.pinned !== null && cause.at(this.pinned) ? this.pinned : 0;
  }

  private active(): Choice[] {
    return [...this.choices.values()].filter(({ rank }) => rank !== null);
  }

  private remedyOf({ cause, rank, compromise }: Choice): Remedy {
    const remedy = must(cause.at(rank ?? 0));
    return (remedy.revokes && compromise?.remedy) || remedy;
  }

  private choose(subject: FixSubject, targets: Iterable<FixTarget>): Choice {
    const cause = fixCauseOf(this.original, subject);
    const known = this.choices.get(cause);
    const rank = !known && this.isExploring && cause.at(0) ? 0 : null;
    const choice = known ?? {
      cause,
      targets: new Set(),
      rank,
      isFinal: false,
      fallback: null,
      compromise: null,
      obstacle: null,
    };
    this.choices.set(cause, choice);
    if (rank !== null) this.moved.add(choice);
    for (const target of targets) choice.targets.add(target);
    return choice;
  }

  /**
   * Advances a cause to its next remedy. `helped` is how many findings the failed remedy fixed, and 0 if it did harm.
   */
  private advance(choice: Choice, obstacle: string, helped = 0, isLoss = false): void {
    const { rank, cause } = choice;
    if (rank === null || this.moved.has(choice)) return;
    choice.obstacle ??= obstacle;
    if (this.remedyOf(choice) === choice.compromise?.remedy) {
      choice.compromise = null;
      this.moved.add(choice);
      return;
    }
    if (helped === 0 && choice.fallback?.rank === rank) choice.fallback = null;
    if (helped > (choice.fallback?.helped ?? 0)) choice.fallback = { rank, helped };
    let next = rank + 1;
    while (!isLoss && !choice.isFinal && cause.at(next)?.answersLoss) next++;
    const hasNext = !choice.isFinal && this.isExploring && cause.at(next) !== undefined;
    choice.isFinal = !hasNext;
    choice.rank = hasNext ? next : (choice.fallback?.rank ?? null);
    if (choice.rank !== rank) this.moved.add(choice);
  }

  /** Once one cause revokes a function or view, other causes that edit that object switch to the revoke too. */
  private followRevokes(): void {
    const revokes = this.active().flatMap((choice) => this.remedyOf(choice).revokes ?? []);
    for (const choice of this.active().filter(({ isFinal }) => !isFinal)) {
      const [key, ...more] = targetsOf(this.original, this.remedyOf(choice));
      const object = revokes.find((one) => keyOf(this.original.schema.catalog, one) === key);
      if (!object || more.length > 0) continue;
      let rank = must(choice.rank);
      while (choice.cause.at(rank) && choice.cause.at(rank)?.revokes !== object) rank++;
      if (choice.cause.at(rank)) Object.assign(choice, { rank, compromise: null });
    }
  }

  private async load(): Promise<VerifiedSchema | null> {
    const owners = new Map(this.active().map((choice) => [this.remedyOf(choice), choice]));
    const steps = stepsOf(this.original, [...owners.keys()]);
    const examined = await this.patchVerifier.examine(steps.map(({ sql }) => sql).join("\n"));
    if ("cells" in examined) return examined;
    let lines = 0;
    const step = steps.find(({ sql }) => {
      lines += sql.split(/\r\n|\r|\n/).length;
      return examined.line !== null && examined.line <= lines;
    });
    const suspects = step?.changes.length ? step.changes : [...owners.keys()];
    for (const remedy of suspects) this.advance(must(owners.get(remedy)), `Postgres rejected it: ${examined.message}`);
    return null;
  }

  private async judgeTargets(after: VerifiedSchema): Promise<void> {
    const shortfalls = new Map<Choice, { why: string; count: number }>();
    this.outcomes.clear();
    for (const target of this.targets) {
      const outcome = await fixOutcomeOf(this.original, after, target);
      this.outcomes.set(target, outcome);
      if (outcome.kind !== "remains") continue;
      // Fixing a cell's first fault may reveal another, with its own cause.
      const choice = this.choose(outcome.subject ?? target.subject, [target]);
      shortfalls.set(choice, { why: outcome.why, count: (shortfalls.get(choice)?.count ?? 0) + 1 });
    }
    for (const [choice, { why, count }] of shortfalls) this.advance(choice, why, choice.targets.size - count);
  }

  private judgeOtherCells(after: VerifiedSchema): void {
    const forward = new Counterparts(this.original, after.analysis);
    const isSettled = this.moved.size === 0;
    for (const [key, { result: was, verifier }] of this.patchVerifier.original.cells) {
      const now = must(after.cells.get(key));
      if (!isWorse(was, now.result)) continue;
      const suspects = this.nearest(dependenciesOfTable(after.analysis, must(forward.of(verifier.cell.table))));
      // A fix may uncover a fault that an error hid, or create a policy cycle. That fault becomes a cause to fix too.
      const fault = faultIn(now, this.original);
      const own =
        fault &&
        this.choose(
          fault,
          suspects.flatMap(({ targets }) => [...targets]),
        );
      const why = `It turns ${was.table} ${was.command} from ${was.verdict} to ${now.result.verdict}.`;
      if (own && own.rank !== null) this.advance(own, why);
      else if (isSettled) for (const suspect of suspects) this.advance(suspect, why);
    }
  }

  /** Drops each remedy none of whose findings is fixed. */
  private leaveOutUseless(): void {
    for (const choice of this.active()) {
      const outcomes = [...choice.targets].map((target) => must(this.outcomes.get(target)));
      if (outcomes.some(({ kind }) => kind === "fixed")) continue;
      choice.obstacle ??= outcomes.flatMap((outcome) => (outcome.kind === "fixed" ? [] : outcome.why))[0] ?? null;
      choice.rank = null;
      this.moved.add(choice);
    }
  }

  private async judgeLosses(after: VerifiedSchema): Promise<void> {
    this.firstLossRound ??= this.round;
    const concessions = this.active().flatMap((choice) => this.remedyOf(choice).concessions ?? []);
    const losses = await lossesIn(
      { ...this.original, supervision: after.analysis.supervision },
      after.analysis,
      concessions,
    );
    const blamed = losses.map((loss) => ({
      loss,
      suspects: this.behind(loss),
    }));
    const edited = new Set(this.active().flatMap((choice) => [...targetsOf(this.original, this.remedyOf(choice))]));
    const harms = new Map<Choice, Loss[]>();
    this.sideEffects.clear();
    for (const { loss, suspects } of blamed) {
      const isBystander =
        isSideEffect(loss) && !keysOf(this.original, [objectOf(loss.entry)]).some((key) => edited.has(key));
      for (const suspect of suspects) {
        if (isBystander) this.sideEffects.set(suspect, [...(this.sideEffects.get(suspect) ?? []), loss]);
        else harms.set(suspect, [...(harms.get(suspect) ?? []), loss]);
      }
    }
    for (const [suspect, own] of harms) {
      const remedy = this.remedyOf(suspect).compromise;
      const isCertain = own.some((loss) => loss.isCertain);
      // Prefer a compromise whose loss is only unproved, since it may lose nothing.
      if (remedy && (!suspect.compromise || (suspect.compromise.isCertain && !isCertain)))
        suspect.compromise = { remedy, isCertain };
      this.advance(suspect, must(own[0]).why, 0, true);
    }
  }

  private async judgeGains(after: VerifiedSchema): Promise<void> {
    const gains = await gainsIn(this.original, after.analysis);
    const blamed = gains.map(({ hidden, why }) => ({
      why,
      suspects: this.nearest(layersFrom(this.original, [[...hidden]])),
    }));
    for (const { why, suspects } of blamed) for (const suspect of suspects) this.advance(suspect, why);
  }

  /** The choices that edit the nearest layer of dependencies that any choice edits. If none edits any, all choices. */
  private nearest(basis: DependencyLayers): Choice[] {
    return this.nearestOf(this.active(), basis) ?? this.active();
  }

  /** The choices to blame for a loss. A remedy that only moves a claim keeps all access, so it is blamed last. */
  private behind({ entry, cell, refusedBy }: Loss): Choice[] {
    const refusing = refusedBy
      .filter((table) => table !== cell.table)
      .map((table) => keyOf(this.original.schema.catalog, table));
    const { layers } = layersFrom(this.original, [[objectOf(entry)], [cell.table.oid]]);
    // Blame another table that refuses the step, as when a trigger writes to it, before the step's own table.
    const basis = { layers: [refusing, ...layers] };
    const movesClaim = (choice: Choice): boolean =>
      this.remedyOf(choice).concessions?.some(({ kind }) => kind === "claim" || kind === "policy-claim") ?? false;
    const others = this.active().filter((choice) => !movesClaim(choice));
    return this.nearestOf(others, basis) ?? this.nearest(basis);
  }

  private nearestOf(choices: readonly Choice[], { layers }: DependencyLayers): Choice[] | null {
    const changing = choices.map((choice) => ({ choice, keys: targetsOf(this.original, this.remedyOf(choice)) }));
    for (const layer of layers) {
      const found = changing.filter(({ keys }) => layer.some((key) => keys.has(key)));
      if (found.length > 0) return found.map(({ choice }) => choice);
    }
    return null;
  }

  private solution(after: VerifiedSchema | null): Solution {
    const told = new Map(
      this.active().map((choice) => {
        const remedy = this.remedyOf(choice);
        const more = sideEffectsInWords(this.sideEffects.get(choice) ?? []);
        return [remedy, { ...remedy, givesUp: [...(remedy.givesUp ?? []), ...more] }];
      }),
    );
    const resolve = (target: FixTarget): Resolution => {
      const own = [...this.choices.values()].filter(({ targets }) => targets.has(target));
      const outcome = after && this.outcomes.get(target);
      const applied = own.filter(({ rank }) => rank !== null).map((choice) => this.remedyOf(choice));
      if (outcome?.kind === "fixed")
        return {
          kind: "proved",
          retry: outcome.retry,
          remedies: (applied.length > 0 ? applied : this.fixersOf(target)).map((remedy) => must(told.get(remedy))),
        };
      const failed = own.find(({ rank, obstacle }) => rank === null && obstacle !== null);
      const error = own.find(({ cause }) => cause.error)?.cause.error;
      return {
        kind: "advice",
        remedies: own.flatMap((choice) => choice.cause.at(choice.rank ?? this.firstRank(choice)) ?? []),
        obstacle:
          failed?.obstacle ??
          (error ? `Hedgerow failed while writing a fix: ${error}` : null) ??
          (own.some(({ cause }) => cause.at(0)) ? outcome?.why : null) ??
          "Hedgerow knows no change that closes this route.",
      };
    };
    return {
      remedies: [...told.values()],
      after,
      resolutions: new Map(this.targets.map((target) => [target, resolve(target)])),
    };
  }

  /** The remedies responsible for a finding that was fixed by other findings' remedies. */
  private fixersOf({ subject }: FixTarget): Remedy[] {
    const { table } = subject.kind === "counterexample" ? subject.counterexample.cell : subject.cell;
    const keys = new Set(dependenciesOfTable(this.original, table).layers.flat());
    return this.active()
      .map((choice) => this.remedyOf(choice))
      .filter((remedy) => [...targetsOf(this.original, remedy)].some((key) => keys.has(key)));
  }
}
