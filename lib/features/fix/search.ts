/**
 * Searches for one migration that verifies. Each round applies the current remedy of every cause together, and advances
 * only the causes that are blamed for a failure. So a hundred faults take about as many loads as two. Blame can be
 * wrong, so the causes that it drove out are then tried again, one at a time, on top of the others.
 *
 * A round rechecks only a sample of the findings that its changes are for, and the calls that they may bear on. That
 * only steers the search: a migration is verified once every cell, finding, route and call has been checked on it.
 */

import { must } from "../../core/unreachable";
import type { FixSubject } from "../../diagnose/findings/subject";
import { keyOf } from "../../schema/catalog/keys";
import { objectOf } from "../../verify/checks/cache/dependencies";
import { keysOf } from "../../verify/checks/cache/query-cache";
import type { Analysis } from "../../verify/checks/types";
import type { EntryPoint } from "../../verify/routes/entry-points";
import { choicesBehind, choicesBreaking, choicesHidingLookups, nearestChoices } from "./blame";
import { unlessOutOfTime } from "./budget";
import { type FixCause, fixCauseOf } from "./causes";
import type { Failure } from "./choice";
import { Choice } from "./choice";
import { isSeenByQuickPass, Outcomes } from "./outcomes";
import type { Remedy } from "./remedy";
import { cellOfSubject, combinePatches } from "./remedy";
import { keepingRequestForms } from "./request-forms";
import { resolutionOf } from "./resolution";
import type { Resolution, Solution } from "./solution";
import { asAdvice } from "./solution";
import { stepsOf, targetsOf } from "./sql/migration";
import { NO_CALLS } from "./verify/broken-calls";
import { Counterparts } from "./verify/counterparts";
import { dependenciesOfTable, layersFrom } from "./verify/dependency-layers";
import type { Gain } from "./verify/gains";
import { gainsIn } from "./verify/gains";
import type { Loss } from "./verify/losses";
import { isSideEffect, isUnprovedCopy, lossesIn, sideEffectsInWords } from "./verify/losses";
import type { FixOutcome, FixTarget } from "./verify/outcome";
import { faultIn, fixOutcomeOf, isWorse } from "./verify/outcome";
import type { PatchVerifier, VerifiedSchema } from "./verify/patch-verifier";
import { cellKey } from "./verify/patch-verifier";

/** The number of rounds in which new remedies are tried. The count restarts once the findings are settled. */
const EXPLORING_ROUNDS = 8;
const OUT_OF_TIME = "The time for fixing ran out before this was verified.";

/** With `rank`, each cause of the targets tries only its remedy of that rank. */
export async function searchRemedies(
  patchVerifier: PatchVerifier,
  targets: readonly FixTarget[],
  rank: number | null = null,
): Promise<Solution> {
  const solution = await keepingRequestForms(patchVerifier, await new RemedySearch(patchVerifier, targets, rank).run());
  const difference = solution.after && (await patchVerifier.differenceFromCold(solution.after));
  return difference ? asAdvice(solution, difference) : solution;
}

class RemedySearch {
  private readonly original: Analysis;
  private readonly choices = new Map<FixCause, Choice>();
  private outcomes = new Outcomes();
  private readonly sideEffects = new Map<Choice, Loss[]>();
  private gains: { readonly gain: Gain; readonly suspects: readonly Choice[] }[] = [];
  private calls = NO_CALLS;
  private round = 0;
  /** The first round in which no finding or verdict called for another remedy. */
  private settledRound: number | null = null;
  /** The choices that have changed since the migration was last loaded. */
  private moved = new Set<Choice>();
  /** The settled choices, which stay as they are while another is tried again, and the findings that they fix. */
  private frozen = new Set<Choice>();
  private held = new Set<FixTarget>();
  private readonly retried = new Set<Choice>();
  /** The remedies of the migration that was examined last. */
  private examined = new Set<Remedy>();
  /** The cells whose verdict was worse when they were last checked. */
  private readonly harmed = new Set<string>();
  /** The losses of earlier rounds, in words. */
  private readonly pastLosses = new Set<string>();

  constructor(
    private readonly patchVerifier: PatchVerifier,
    private readonly targets: readonly FixTarget[],
    private readonly pinned: number | null,
  ) {
    this.original = patchVerifier.original.analysis;
    for (const target of targets) {
      const choice = this.choose(target.subject, [target], true);
      if (pinned !== null && choice.rank !== null)
        Object.assign(choice, { rank: this.firstRank(choice), isFinal: true });
    }
  }

  async run(): Promise<Solution> {
    return (await unlessOutOfTime(this.search())) ?? this.solution(null, OUT_OF_TIME);
  }

  private async search(): Promise<Solution> {
    for (;;) {
      const after = await this.retryDropped(await this.converge());
      if (!after) return this.solution(null);
      const verified = await this.certify(after);
      if (verified) return this.solution(verified);
    }
  }

  /** Goes on until a round finds nothing wrong, and returns its schema. Null once every movable choice is dropped. */
  private async converge(): Promise<VerifiedSchema | null> {
    for (; this.movable().length > 0; this.round++) {
      this.followRevokes();
      const after = await this.load();
      if (!after) continue;
      const applied = new Map(this.active().map((choice) => [choice, choice.remedy]));
      await this.judgeCells(after);
      if (this.movable().some((choice) => !this.moved.has(choice))) await this.judgeLosses(after, applied, false);
      if (this.moved.size === 0) await this.judgeGains(after);
      if (this.moved.size === 0) await this.judgeCalls(after, true);
      if (this.moved.size === 0) this.judgeFlaws();
      if (this.moved.size === 0) return after;
      this.patchVerifier.budget.enforce();
    }
    return null;
  }

  /** Checks what the rounds have left out. If that holds too, the migration is verified. */
  private async certify(partial: VerifiedSchema): Promise<VerifiedSchema | null> {
    const after = await this.patchVerifier.completed(partial);
    const applied = new Map(this.active().map((choice) => [choice, choice.remedy]));
    await this.judgeCells(after);
    if (this.moved.size === 0) await this.judgeLosses(after, applied, true);
    if (this.moved.size === 0) await this.judgeCalls(after, false);
    if (this.moved.size === 0) this.judgeFlaws();
    // An interruption that the verifiers caught may have left a query undecided.
    this.patchVerifier.budget.enforce();
    if (this.moved.size > 0) return null;
    this.patchVerifier.budget.noteVerified();
    return after;
  }

  /** Gives each choice that was dropped on suspicion one more try, on top of the `settled` schema's. Returns the new one. */
  private async retryDropped(settled: VerifiedSchema | null): Promise<VerifiedSchema | null> {
    const dropped = (): Choice[] =>
      [...this.choices.values()].filter(
        (choice) => choice.rank === null && choice.cause.at(0) && !this.retried.has(choice),
      );
    let latest = settled;
    for (const choice of this.pinned === null ? dropped().filter(({ deservesRetry }) => deservesRetry) : []) {
      const held = this.outcomes.fixedBy([...this.choices.values()]);
      const open = [...choice.targets].filter((target) => !held.has(target));
      if (this.retried.has(choice) || open.length === 0) continue;
      if (!this.patchVerifier.budget.allowsAnother()) break;
      this.frozen = new Set(this.active());
      this.held = held;
      this.settledRound = this.round;
      // A finding may need the remedies of several causes together.
      for (const other of dropped().filter(({ targets }) => open.some((target) => targets.has(target)))) {
        other.start();
        this.retried.add(other);
        this.moved.add(other);
      }
      const outcomes = new Outcomes(this.outcomes);
      latest = await this.converge();
      if (!latest) this.outcomes = outcomes;
    }
    [this.frozen, this.held] = [new Set(), new Set()];
    return latest ?? this.converge();
  }

  /** After the exploring rounds, or half of the time, a cause whose remedy fails is dropped. */
  private readonly mayExplore = (): boolean =>
    this.round < (this.settledRound ?? 0) + EXPLORING_ROUNDS && this.patchVerifier.budget.allowsAnother();

  private firstRank({ cause }: Choice): number {
    return this.pinned !== null && cause.at(this.pinned) ? this.pinned : 0;
  }

  private active(): Choice[] {
    return [...this.choices.values()].filter(({ rank }) => rank !== null);
  }

  private movable(): Choice[] {
    return this.active().filter((choice) => !this.frozen.has(choice));
  }

  private choose(subject: FixSubject, targets: readonly FixTarget[], isAsked = false): Choice {
    const cause = fixCauseOf(this.original, subject);
    const choice = this.choices.get(cause) ?? new Choice(cause);
    if (choice.resume()) this.moved.add(choice);
    if (!this.choices.has(cause) && cause.at(0)) {
      choice.deservesRetry = true;
      if (!isAsked)
        choice.foundUnder = this.active()
          .filter((other) => [...targets].some((one) => other.targets.has(one)))
          .map(({ remedy }) => remedy);
      if (isAsked || this.mayExplore()) {
        choice.start();
        this.moved.add(choice);
      }
    }
    this.choices.set(cause, choice);
    for (const target of targets) choice.targets.add(target);
    return choice;
  }

  /** A frozen choice did no harm without the movable ones, so they take its blame. */
  private advance(blamed: Choice, failure: Failure): void {
    const isFrozen = this.frozen.has(blamed);
    for (const choice of isFrozen ? this.movable() : [blamed])
      if (!this.moved.has(choice) && choice.advance(isFrozen ? { ...failure, helped: 0 } : failure, this.mayExplore))
        this.moved.add(choice);
  }

  /** Advances a choice for harm that can't be traced to it for certain. */
  private suspect(choice: Choice, failure: Failure): void {
    choice.deservesRetry ||= this.active().length > 1;
    this.advance(choice, failure);
  }

  /** Once one cause revokes a function or view, other causes that edit that object switch to the revoke too. */
  private followRevokes(): void {
    const revokes = this.active().flatMap(({ remedy }) => remedy.revokes ?? []);
    for (const choice of this.movable().filter(({ isFinal }) => !isFinal)) {
      const [key, ...more] = targetsOf(this.original, choice.remedy);
      const object = revokes.find((one) => keyOf(this.original.schema.catalog, one) === key);
      if (!object || more.length > 0) continue;
      let rank = must(choice.rank);
      while (choice.cause.at(rank) && choice.cause.at(rank)?.revokes !== object) rank++;
      if (choice.cause.at(rank)) Object.assign(choice, { rank, compromise: null });
    }
  }

  /** A sample of the cells whose outcomes may differ from the last round's. */
  private cellsToRecheck(): Set<string> {
    const now = new Set(this.active().map(({ remedy }) => remedy));
    const changed = [...now, ...this.examined].filter((remedy) => now.has(remedy) !== this.examined.has(remedy));
    const keys = new Set(changed.flatMap((remedy) => [...targetsOf(this.original, remedy)]));
    const moved = new Set([...this.moved, ...this.active().filter(({ remedy }) => changed.includes(remedy))]);
    return new Set([...this.outcomes.resample(this.original, moved, this.movable(), keys), ...this.harmed]);
  }

  private async load(): Promise<VerifiedSchema | null> {
    const owners = new Map(this.active().map((choice) => [choice.remedy, choice]));
    const steps = stepsOf(this.original, [...owners.keys()]);
    const examined = await this.patchVerifier.examine(steps.map(({ sql }) => sql).join("\n"), this.cellsToRecheck());
    this.moved = new Set();
    if ("cells" in examined) {
      this.examined = new Set(owners.keys());
      return examined;
    }
    let lines = 0;
    const step = steps.find(({ sql }) => {
      lines += sql.split(/\r\n|\r|\n/).length;
      return examined.line !== null && examined.line <= lines;
    });
    const failure = { obstacle: `Postgres rejected it: ${examined.message}` };
    for (const remedy of step?.changes.length ? step.changes : owners.keys())
      this.suspect(must(owners.get(remedy)), failure);
    return null;
  }

  private async judgeCells(after: VerifiedSchema): Promise<void> {
    await this.judgeTargets(after);
    this.judgeOtherCells(after);
    if (this.moved.size === 0) this.leaveOutUseless();
  }

  private async judgeTargets(after: VerifiedSchema): Promise<void> {
    const shortfalls = new Map<Choice, Map<FixTarget, Extract<FixOutcome, { kind: "remains" }>>>();
    for (const target of this.targets) {
      const key = cellKey(cellOfSubject(target.subject));
      const outcome =
        after.cells.has(key) && (after.isComplete || isSeenByQuickPass(target))
          ? await fixOutcomeOf(this.patchVerifier.original, after, target)
          : this.outcomes.get(target);
      if (!outcome) continue;
      this.outcomes.set(target, outcome);
      if (outcome.kind === "fixed") continue;
      if (this.held.has(target)) {
        for (const choice of this.movable()) this.advance(choice, { obstacle: outcome.why });
        continue;
      }
      if (outcome.kind !== "remains") continue;
      // Fixing a cell's first fault may reveal another, with its own cause.
      const subject = outcome.subject ?? target.subject;
      const known = this.choices.get(fixCauseOf(this.original, subject));
      // Such a fault is left to the cell's finding that has its cause, so that this finding's fix stays its own.
      const sibling =
        known && !known.targets.has(target) && known.rank !== null
          ? [...known.targets].find((other) => cellKey(cellOfSubject(other.subject)) === key)
          : undefined;
      const choice = this.choose(subject, [sibling ?? target]);
      if (!this.frozen.has(choice))
        shortfalls.set(choice, (shortfalls.get(choice) ?? new Map()).set(sibling ?? target, outcome));
    }
    for (const [choice, outcomes] of shortfalls) {
      const left = [...outcomes.values()];
      const helped = choice.targets.size - left.length;
      // A remedy that stops every attack, and is proved to for some, is not traded for a harsher one.
      if (helped > 0 && left.every(({ isUnproved }) => isUnproved)) continue;
      this.advance(choice, { obstacle: must(left.at(-1)).why, helped });
    }
  }

  private judgeOtherCells(after: VerifiedSchema): void {
    const forward = new Counterparts(this.original, after.analysis);
    const isSettled = this.moved.size === 0;
    for (const [key, { result: was, verifier }] of this.patchVerifier.original.cells) {
      const now = after.cells.get(key);
      if (!now) continue;
      this.harmed.delete(key);
      if (!isWorse(was, now.result)) continue;
      this.harmed.add(key);
      // A quick pass may lack the budget that a proof needs.
      if (!after.isComplete && now.verifier.isOverBudget) continue;
      const basis = dependenciesOfTable(after.analysis, must(forward.of(verifier.cell.table)));
      const suspects = nearestChoices(this.original, this.active(), basis);
      // A fix may uncover a fault that an error hid, or create a policy cycle. That fault becomes a cause to fix too.
      const fault = faultIn(now, this.original);
      const own =
        fault &&
        this.choose(
          fault,
          suspects.flatMap(({ targets }) => [...targets]),
        );
      const failure = {
        obstacle: `It turns ${was.table} ${was.command} from ${was.verdict} to ${now.result.verdict}.`,
      };
      if (own && own.rank !== null) this.suspect(own, failure);
      else if (isSettled) for (const suspect of suspects) this.suspect(suspect, failure);
    }
  }

  /** Drops each remedy none of whose findings is fixed. */
  private leaveOutUseless(): void {
    for (const choice of this.movable()) {
      if ([...choice.targets].some((target) => this.outcomes.isFixed(target))) continue;
      const outcomes = [...choice.targets].map((target) => must(this.outcomes.get(target)));
      choice.obstacle ??= outcomes.flatMap((outcome) => (outcome.kind === "fixed" ? [] : outcome.why))[0] ?? null;
      choice.rank = null;
      this.moved.add(choice);
    }
  }

  /** `applied` are the choices with the remedies that `after` has. Those that have since moved on are past blame. */
  private async judgeLosses(
    after: VerifiedSchema,
    applied: ReadonlyMap<Choice, Remedy>,
    withSideEffects: boolean,
  ): Promise<void> {
    const moved = new Set(this.moved);
    if (moved.size === 0) this.settledRound ??= this.round;
    const active = [...applied].map(([choice, remedy]) => ({ choice, remedy }));
    const edited = new Set(active.flatMap(({ remedy }) => [...targetsOf(this.original, remedy)]));
    const isEdited = (entry: EntryPoint): boolean =>
      keysOf(this.original, [objectOf(entry)]).some((key) => edited.has(key));
    const losses = await lossesIn(
      { ...this.original, supervision: after.analysis.supervision },
      after.analysis,
      active.flatMap(({ remedy }) => remedy.concessions ?? []),
      { isEdited, withSideEffects },
    );
    const harms = new Map<Choice, Loss[]>();
    this.sideEffects.clear();
    for (const loss of losses) {
      const isBystander = isSideEffect(loss) && !isEdited(loss.entry);
      const into = isBystander || isUnprovedCopy(loss) ? this.sideEffects : harms;
      // If the loss survived an earlier round, suspect the remedies on the tables that its policies look up.
      const hiding = this.pastLosses.has(loss.why) ? choicesHidingLookups(this.original, active, loss) : [];
      const suspects = (hiding.length > 0 ? hiding : choicesBehind(this.original, active, loss)).map(
        ({ choice }) => choice,
      );
      if (suspects.some((suspect) => moved.has(suspect))) continue;
      for (const suspect of suspects) into.set(suspect, [...(into.get(suspect) ?? []), loss]);
    }
    for (const { why } of [...harms.values()].flat()) this.pastLosses.add(why);
    for (const [suspect, own] of harms) {
      const remedy = suspect.remedy.compromise;
      const isCertain = own.some((loss) => loss.isCertain);
      // Prefer a compromise whose loss is only unproved, since it may lose nothing.
      if (remedy && (!suspect.compromise || (suspect.compromise.isCertain && !isCertain)))
        suspect.compromise = { remedy, isCertain };
      const failure = { obstacle: must(own[0]).why, isLoss: true };
      const isHopeless = own.every(({ isOutOfReach }) => isOutOfReach) || !this.mayExplore();
      if (remedy && isHopeless && !this.frozen.has(suspect) && !this.moved.has(suspect) && suspect.settle())
        this.moved.add(suspect);
      else if (own.some(({ changesMet }) => changesMet.length === 1)) this.advance(suspect, failure);
      else this.suspect(suspect, failure);
    }
  }

  private async judgeGains(after: VerifiedSchema): Promise<void> {
    const active = this.active();
    this.gains = (await gainsIn(this.patchVerifier.original, after.analysis)).map((gain) => ({
      gain,
      suspects: nearestChoices(this.original, active, layersFrom(this.original, [gain.causes])),
    }));
    for (const { gain, suspects } of this.gains)
      if (gain.obstacle) for (const suspect of suspects) this.suspect(suspect, { obstacle: gain.obstacle });
  }

  private async judgeCalls(after: VerifiedSchema, onlyAffected: boolean): Promise<void> {
    const subjects = this.targets.map(({ subject }) => subject);
    this.calls = await this.patchVerifier.checkCalls(after, subjects, onlyAffected);
  }

  /** Looks for a better remedy where a problem would come back as a question, visitors would gain a write, or a call would break. */
  private judgeFlaws(): void {
    const comesBack = (target: FixTarget): boolean => {
      const outcome = this.outcomes.get(target);
      return outcome?.kind === "fixed" && outcome.comesBack;
    };
    const breaking = this.calls.broken.flatMap((call) => choicesBreaking(this.original, this.active(), call));
    for (const choice of this.movable()) {
      const isLeaky =
        (!choice.remedy.leavesOpen && [...choice.targets].some(comesBack)) ||
        this.gains.some(({ gain, suspects }) => gain.isVisitorsWrite && suspects.includes(choice));
      // Access that stays open outweighs any number of broken calls.
      const flaws = (isLeaky ? this.calls.checked + 1 : 0) + breaking.filter((one) => one === choice).length;
      if (flaws === 0) continue;
      const isStale = choice.foundUnder.some((remedy) => !this.examined.has(remedy));
      if (isStale && this.mayExplore() ? choice.suspend() : choice.seekBetter(flaws, this.mayExplore))
        this.moved.add(choice);
    }
  }

  private solution(after: VerifiedSchema | null, interruption: string | null = null): Solution {
    const told = new Map(
      (after ? this.active() : []).map((choice) => {
        const givesUp = sideEffectsInWords(this.sideEffects.get(choice) ?? []);
        const opens = this.gains.filter(({ suspects }) => suspects.includes(choice)).map(({ gain }) => gain.title);
        return [choice, { ...choice.remedy, ...combinePatches(choice.remedy, { edits: [], givesUp, opens }) }];
      }),
    );
    const firstRank = (choice: Choice): number => this.firstRank(choice);
    const end = { original: this.original, choices: [...this.choices.values()], told, firstRank, interruption };
    const resolve = (target: FixTarget): Resolution =>
      resolutionOf(end, target, after ? this.outcomes.get(target) : undefined);
    return {
      remedies: [...told.values()],
      after,
      calls: after ? this.calls : NO_CALLS,
      resolutions: new Map(this.targets.map((target) => [target, resolve(target)])),
    };
  }
}
