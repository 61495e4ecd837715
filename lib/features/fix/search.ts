/**
 * Looks for one migration that verifies. Each round tries the present remedy of every cause together, and then moves
 * on only the causes that were to blame, so a schema with a hundred faults takes about as many loads as one with two.
 */

import { must } from "../../core/unreachable";
import type { FixSubject } from "../../diagnose/findings/subject";
import { keyOf } from "../../schema/catalog/keys";
import { objectOf } from "../../verify/checks/cache/dependencies";
import { keysOf } from "../../verify/checks/cache/query-cache";
import type { Analysis } from "../../verify/checks/types";
import { type Cause, causeOf } from "./causes";
import type { Remedy } from "./remedy";
import { stepsOf, targetsOf } from "./sql/migration";
import type { Retry } from "./types";
import { type Basis, basisOf, layersFrom } from "./verify/basis";
import { Counterparts } from "./verify/counterparts";
import { gainsIn } from "./verify/gains";
import { isSideEffect, type Loss, lossesIn, sideEffectsInWords } from "./verify/losses";
import { faultIn, isWorse, type Outcome, outcomeOf, type Target } from "./verify/outcome";
import type { Examined, PatchVerifier } from "./verify/patch-verifier";

/** Rounds in which new remedies are tried, from the start and again from the first look at what was lost. */
const EXPLORING_ROUNDS = 8;

/** Where one cause stands. */
interface Choice {
  readonly cause: Cause;
  /** The findings that need it mended. */
  readonly targets: Set<Target>;
  /** Null once it is left out. */
  rank: number | null;
  /** Whether this is the last rank to be tried. */
  isFinal: boolean;
  /** The rank that did the most for its findings, of those that fell short and did no harm. */
  fallback: { readonly rank: number; readonly helped: number } | null;
  /** What stands in for a revoke, until it has failed too, and whether it was shown to lose access. */
  compromise: { readonly remedy: Remedy; readonly isCertain: boolean } | null;
  /** What was wrong with the first remedy that failed. */
  obstacle: string | null;
}

export type Resolution =
  | { readonly kind: "proved"; readonly remedies: readonly Remedy[]; readonly retry: Retry }
  | { readonly kind: "advice"; readonly remedies: readonly Remedy[]; readonly obstacle: string };

export interface Solution {
  /** The verified migration, and the schema that it leaves. That is null if nothing verified. */
  readonly remedies: readonly Remedy[];
  readonly after: Examined | null;
  readonly resolutions: ReadonlyMap<Target, Resolution>;
}

/** With `rank`, the findings' own causes get that remedy and no other. */
export function searchRemedies(
  bench: PatchVerifier,
  targets: readonly Target[],
  rank: number | null = null,
): Promise<Solution> {
  return new Search(bench, targets, rank).run();
}

class Search {
  private readonly original: Analysis;
  private readonly choices = new Map<Cause, Choice>();
  private readonly outcomes = new Map<Target, Outcome>();
  private readonly sideEffects = new Map<Choice, Loss[]>();
  private round = 0;
  /** The round in which losses were first looked for. */
  private firstLossRound: number | null = null;
  /** The choices that have changed since the migration was last loaded. */
  private moved = new Set<Choice>();

  constructor(
    private readonly bench: PatchVerifier,
    private readonly targets: readonly Target[],
    private readonly pinned: number | null,
  ) {
    this.original = bench.original.analysis;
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

  /** Once this is over, a remedy that fails is left out. */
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

  private choose(subject: FixSubject, targets: Iterable<Target>): Choice {
    const cause = causeOf(this.original, subject);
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

  /** `helped` is how many findings its remedy did its part for. One that did harm helped none. */
  private moveOn(choice: Choice, obstacle: string, helped = 0, isLoss = false): void {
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

  /** Once one cause has a function or a view revoked, a gentler change to it for another cause is of no use. */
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

  private async load(): Promise<Examined | null> {
    const owners = new Map(this.active().map((choice) => [this.remedyOf(choice), choice]));
    const steps = stepsOf(this.original, [...owners.keys()]);
    const examined = await this.bench.examine(steps.map(({ sql }) => sql).join("\n"));
    if ("cells" in examined) return examined;
    let lines = 0;
    const step = steps.find(({ sql }) => {
      lines += sql.split(/\r\n|\r|\n/).length;
      return examined.line !== null && examined.line <= lines;
    });
    const suspects = step?.changes.length ? step.changes : [...owners.keys()];
    for (const remedy of suspects) this.moveOn(must(owners.get(remedy)), `Postgres rejected it: ${examined.message}`);
    return null;
  }

  private async judgeTargets(after: Examined): Promise<void> {
    const shortfalls = new Map<Choice, { why: string; count: number }>();
    this.outcomes.clear();
    for (const target of this.targets) {
      const outcome = await outcomeOf(this.original, after, target);
      this.outcomes.set(target, outcome);
      if (outcome.kind !== "remains") continue;
      // Behind the first fault of a cell there may be another, with a cause of its own.
      const choice = this.choose(outcome.subject ?? target.subject, [target]);
      shortfalls.set(choice, { why: outcome.why, count: (shortfalls.get(choice)?.count ?? 0) + 1 });
    }
    for (const [choice, { why, count }] of shortfalls) this.moveOn(choice, why, choice.targets.size - count);
  }

  private judgeOtherCells(after: Examined): void {
    const forward = new Counterparts(this.original, after.analysis);
    const isSettled = this.moved.size === 0;
    for (const [key, { result: was, verifier }] of this.bench.original.cells) {
      const now = must(after.cells.get(key));
      if (!isWorse(was, now.result)) continue;
      const suspects = this.nearest(basisOf(after.analysis, must(forward.of(verifier.cell.table))));
      // A fix may uncover a fault that an error hid, or close a cycle of policies. That is then mended too.
      const fault = faultIn(now, this.original);
      const own =
        fault &&
        this.choose(
          fault,
          suspects.flatMap(({ targets }) => [...targets]),
        );
      const why = `It turns ${was.table} ${was.command} from ${was.verdict} to ${now.result.verdict}.`;
      if (own && own.rank !== null) this.moveOn(own, why);
      else if (isSettled) for (const suspect of suspects) this.moveOn(suspect, why);
    }
  }

  /** A remedy stays in the migration only for the sake of a finding that is fixed. */
  private leaveOutUseless(): void {
    for (const choice of this.active()) {
      const outcomes = [...choice.targets].map((target) => must(this.outcomes.get(target)));
      if (outcomes.some(({ kind }) => kind === "fixed")) continue;
      choice.obstacle ??= outcomes.flatMap((outcome) => (outcome.kind === "fixed" ? [] : outcome.why))[0] ?? null;
      choice.rank = null;
      this.moved.add(choice);
    }
  }

  private async judgeLosses(after: Examined): Promise<void> {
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
      // A loss that is only unproved may be none.
      if (remedy && (!suspect.compromise || (suspect.compromise.isCertain && !isCertain)))
        suspect.compromise = { remedy, isCertain };
      this.moveOn(suspect, must(own[0]).why, 0, true);
    }
  }

  private async judgeGains(after: Examined): Promise<void> {
    const gains = await gainsIn(this.original, after.analysis);
    const blamed = gains.map(({ hidden, why }) => ({
      why,
      suspects: this.nearest(layersFrom(this.original, [[...hidden]])),
    }));
    for (const { why, suspects } of blamed) for (const suspect of suspects) this.moveOn(suspect, why);
  }

  /** The choices that change the nearest of the objects that any of them changes. With none near, all of them. */
  private nearest(basis: Basis): Choice[] {
    return this.nearestOf(this.active(), basis) ?? this.active();
  }

  /** Who took access away. A remedy that reads a copied claim keeps everyone's, so it is the last to be suspected. */
  private behind({ entry, cell, refusedBy }: Loss): Choice[] {
    const refusing = refusedBy
      .filter((table) => table !== cell.table)
      .map((table) => keyOf(this.original.schema.catalog, table));
    const { layers } = layersFrom(this.original, [[objectOf(entry)], [cell.table.oid]]);
    // Another table that refuses the step, as when a trigger writes to it, is to blame before the step's own.
    const basis = { layers: [refusing, ...layers] };
    const movesClaim = (choice: Choice): boolean =>
      this.remedyOf(choice).concessions?.some(({ kind }) => kind === "claim" || kind === "policy-claim") ?? false;
    const others = this.active().filter((choice) => !movesClaim(choice));
    return this.nearestOf(others, basis) ?? this.nearest(basis);
  }

  private nearestOf(choices: readonly Choice[], { layers }: Basis): Choice[] | null {
    const changing = choices.map((choice) => ({ choice, keys: targetsOf(this.original, this.remedyOf(choice)) }));
    for (const layer of layers) {
      const found = changing.filter(({ keys }) => layer.some((key) => keys.has(key)));
      if (found.length > 0) return found.map(({ choice }) => choice);
    }
    return null;
  }

  private solution(after: Examined | null): Solution {
    const told = new Map(
      this.active().map((choice) => {
        const remedy = this.remedyOf(choice);
        const more = sideEffectsInWords(this.sideEffects.get(choice) ?? []);
        return [remedy, { ...remedy, givesUp: [...(remedy.givesUp ?? []), ...more] }];
      }),
    );
    const resolve = (target: Target): Resolution => {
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

  /** For a finding that went with the remedies for others. */
  private fixersOf({ subject }: Target): Remedy[] {
    const { table } = subject.kind === "counterexample" ? subject.counterexample.cell : subject.cell;
    const keys = new Set(basisOf(this.original, table).layers.flat());
    return this.active()
      .map((choice) => this.remedyOf(choice))
      .filter((remedy) => [...targetsOf(this.original, remedy)].some((key) => keys.has(key)));
  }
}
