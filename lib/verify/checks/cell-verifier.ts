import { isUnbounded } from "../../program/ir/effect-summary";
import { tableName } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import type { SoftKind } from "../encode/context";
import type { AssumedAccess, Judgement } from "../inferred/types";
import type { EntryPoint } from "../routes/entry-points";
import { entryKey, isDirect, trustableOf } from "../routes/entry-points";
import type { VerificationCondition } from "../solve";
import type { QueryPriority } from "./budget";
import { budgetOf, MAX_OVERSIZED } from "./budget";
import { readsWithOwnRights, whyClosed } from "./closed-steps";
import type { CommandFailure } from "./command-failure";
import type { CellCondition } from "./condition";
import { memoized } from "./memo";
import type { AttackPath, ClosedPath, ProofAssumption, ProofGoal, ProofScript } from "./proof";
import { findCounterexample, NOT_REPLAYED, OVER_BUDGET, refute } from "./query";
import type { Analysis, Cell, CheckOutcome, Counterexample, OpenCause } from "./types";

/** After this many failed replays that guess at one function's opaque code, no more are tried. */
const MAX_GUESSES = 12;
/** An escalation by plain statements is a likely hole, and is tried until a cell has spent this many allowances. */
const PLAIN_OVERDRAFT = 3;

/** A route of a cell that was left undecided. `path` is null where the work on the whole cell was given up. */
export interface OpenPath {
  readonly path: AttackPath | null;
  readonly cause: OpenCause;
}

/** A replayed attack, and whether it is a problem or only a question for the app's owner. */
export interface JudgedAttack {
  readonly counterexample: Counterexample;
  readonly harm: Judgement;
}

/** One query about a cell. */
export interface CellQuery<C> {
  /** Tells it from the other queries about the same steps. */
  readonly name: string;
  readonly path: AttackPath;
  readonly steps: readonly EntryPoint[];
  readonly role: string;
  readonly encode: () => C;
  /** Set where ruling out an attack is as good as a proof. */
  readonly needsNoProof?: boolean;
}

/** Runs the queries about one cell, and holds what they found. */
export class CellVerifier {
  /** One for each independent cause, the simplest first. */
  attacks: JudgedAttack[] = [];
  /** Problems on other cells that start with a write which this cell allows. */
  readonly enabled: JudgedAttack[] = [];
  /** Why the command always fails for its rightful callers. */
  failure: CommandFailure | null = null;
  readonly undecided: OpenPath[] = [];
  /** The steps that may do anything, and that were not asked about because the cell was past proof. */
  readonly skipped = new Set<EntryPoint>();
  /** The access beyond the owner's that is taken as meant. */
  readonly assumed: (AssumedAccess & { readonly role: string })[] = [];
  /** The assumptions that the owner has disputed, and the attacks that they have accepted. */
  readonly disputed: (AssumedAccess & { readonly role: string })[] = [];
  readonly accepted: JudgedAttack[] = [];
  /** `closed` and `assumptions` may hold duplicates. */
  readonly closed: ClosedPath[] = [];
  readonly assumptions: ProofAssumption[] = [];
  readonly scripts: ProofScript[] = [];
  /** The relations and routines on which a proof would rest. */
  readonly touched = new Set<Oid>();

  /** Called when `attacks` has changed. */
  onAttack: (() => void) | null = null;
  /** Set in a solver worker that has met a candidate. It takes that for a problem, as the engine's replay likely will. */
  private hasCandidate = false;
  /** What its queries have cost, before and after it got a problem. */
  readonly spent = { before: 0, after: 0 };

  constructor(
    readonly analysis: Analysis,
    /** An inferred rule is widened as the check finds access that it takes as meant. */
    public cell: Cell,
  ) {
    this.touched.add(cell.table.oid);
  }

  /** Forgets what was found, so that the cell can be checked again with a larger budget. */
  restart(cell: Cell): void {
    Object.assign(this, new CellVerifier(this.analysis, cell), { onAttack: this.onAttack });
  }

  /** Whether the budget alone keeps the cell from a verdict. */
  get isOverBudget(): boolean {
    return (
      this.attacks.length === 0 &&
      !this.failure &&
      this.open !== null &&
      this.undecided.every(({ cause }) => cause.kind === "budget")
    );
  }

  /** The first attack that is a problem. */
  get fault(): Counterexample | null {
    return [...this.attacks, ...this.enabled].find(({ harm }) => harm.isProblem)?.counterexample ?? null;
  }

  /** The first attack that is a question. */
  get question(): Counterexample | null {
    return this.attacks.find(({ harm }) => !harm.isProblem)?.counterexample ?? null;
  }

  get open(): OpenPath | null {
    return this.undecided[0] ?? null;
  }

  /** Whether the cell can no longer be ISOLATED, so that further queries can only find attacks. */
  get isPastProof(): boolean {
    return this.undecided.length + this.attacks.length > 0 || this.hasCandidate;
  }

  /** The steps that may reach the cell's rows, with each role that can take them. Direct statements come first. */
  async *routes(): AsyncGenerator<{ entry: EntryPoint; role: string }> {
    for (const entry of this.untrusted(this.analysis.routes.to(this.cell.table, this.cell.command)))
      for (const role of entry.roles) {
        if (this.addsNoRights(entry, role)) this.closed.push({ kind: "own-rights", entry, role });
        else if (!(await this.isClosed(entry, role))) yield { entry, role };
      }
  }

  private addsNoRights(entry: EntryPoint, role: string): boolean {
    const { analysis, cell } = this;
    if (cell.command !== "select" || !readsWithOwnRights(analysis.schema, entry, cell.table, role)) return false;
    for (const oid of [...entry.effects.reads, ...entry.effects.calls]) this.touched.add(oid);
    return true;
  }

  untrusted(entries: readonly EntryPoint[]): EntryPoint[] {
    return entries.filter((entry) => {
      const object = trustableOf(entry);
      if (!object || !this.analysis.schema.trusted.has(object.oid)) return true;
      this.assumptions.push({
        kind: entry.kind === "call" ? "trusted-function" : "trusted-view",
        name: tableName(object),
      });
      return false;
    });
  }

  /** Whether a statement reaches no row whatever the data. The proof then lists it, if it is on the cell itself. */
  async isClosed(entry: EntryPoint, role: string): Promise<boolean> {
    const { analysis, cell } = this;
    if (entry.kind !== "statement" || entry.relation.view) return false;
    const why = await whyClosed(analysis, entry, role);
    this.touched.add(entry.relation.oid);
    if (why && isDirect(analysis.schema, entry, cell.table, cell.command)) this.closed.push({ kind: why, entry, role });
    return why !== null;
  }

  /** Code that may do anything adds nothing to a cell that already can't be proved. */
  skipsOpaque(entry: EntryPoint): boolean {
    const { effects } = entry;
    const { oid } = this.cell.table;
    const skips = isUnbounded(effects) && this.isPastProof && !effects.reads.has(oid) && !effects.writes.has(oid);
    if (skips) this.skipped.add(entry);
    return skips;
  }

  /** In a large schema, a step that is the cause of problems on many cells isn't tried on one that has a problem anyway. */
  skipsKnownCause(entry: EntryPoint, role: string): boolean {
    const { analysis, cell } = this;
    if (!this.fault || cellsOpenedBy(analysis, entry).size < budgetOf(analysis).furtherEscalations) return false;
    // The cell is left open, so that the tables to which its writes cascade don't take its routes as searched.
    if (cell.command === "update" || cell.command === "delete")
      this.record({ path: { kind: "step", entry }, role }, OVER_BUDGET);
    return true;
  }

  /** Tries only to prove a condition, or to rule out the models that meet `required`. Null if it has such a model. */
  prove(
    { name, steps, role, encode }: CellQuery<VerificationCondition>,
    required?: readonly SoftKind[],
  ): CheckOutcome | null {
    if (this.isOversized(steps)) return OVER_BUDGET;
    const outcome = refute(this.analysis, encode, {
      identity: { kind: `proof ${name}`, cell: this.cell, entries: steps, role },
      touched: this.touched,
      required,
      priority: this.priorityOf(steps),
      onCost: (cost) => this.spend(cost),
    });
    this.countSize(steps, outcome);
    return outcome;
  }

  /** Proves a condition, or replays an attack that meets the `required` soft constraints. */
  async attack(query: CellQuery<CellCondition>, required: readonly SoftKind[] = []): Promise<CheckOutcome> {
    const { analysis, cell } = this;
    const { name, path, steps, role, encode } = query;
    const key = `attack:${steps.map(entryKey).join(" then ")}`;
    if (analysis.supervision.abandoned.has(key))
      return refute(analysis, encode, { touched: this.touched }) ?? { kind: "open", cause: { kind: "replay-timeout" } };
    // A further escalation would mostly end in another candidate, which a worker can't pass on.
    if (this.hasCandidate && steps.length > 1) return NOT_REPLAYED;
    if (this.isOversized(steps)) return OVER_BUDGET;
    const tries = this.tries(steps);
    const outcome = await findCounterexample(analysis, encode, {
      touched: this.touched,
      identity: { kind: name, cell, entries: steps, role },
      required,
      priority: this.priorityOf(steps),
      onCost: (cost) => this.spend(cost),
      needsNoProof: query.needsNoProof,
      replaysOpaque: tries.failed < MAX_GUESSES,
      beforeReplay: () => {
        const label = analysis.labelOf({ kind: "replay", path });
        analysis.supervision.onActivity({ key, stage: "replaying", label, ...analysis.progress });
      },
    });
    this.hasCandidate ||= outcome === NOT_REPLAYED;
    if (outcome.kind === "open" && outcome.cause.kind === "opaque") tries.failed++;
    this.countSize(steps, outcome);
    return outcome;
  }

  /** Notes a proof or an undecided route. An attack needs judging first, and goes to `attacks`. */
  record(
    { path, role }: Pick<CellQuery<unknown>, "path" | "role">,
    outcome: CheckOutcome,
    goal: ProofGoal = { kind: "breaks-rule", path },
  ): void {
    if (outcome.kind === "open" && outcome !== NOT_REPLAYED) this.undecided.push({ path, cause: outcome.cause });
    if (outcome.kind !== "proved") return;
    this.closed.push({ kind: "proved", path, role });
    this.assumptions.push(...outcome.assumptions);
    if (outcome.smtlib) this.scripts.push({ goal, role, smtlib: outcome.smtlib });
  }

  isIndirect(steps: readonly EntryPoint[]): boolean {
    return steps.some((entry) => !isDirect(this.analysis.schema, entry, this.cell.table, this.cell.command));
  }

  private priorityOf(steps: readonly EntryPoint[]): QueryPriority {
    if (!this.isIndirect(steps) && !(this.isSpent && this.isPastProof)) return "direct";
    return this.isPastProof ? "best-effort" : "indirect";
  }

  private get isAfterProblem(): boolean {
    return this.hasCandidate || this.fault !== null;
  }

  /** Counts work against the cell's allowance. */
  spend(cost: number): void {
    this.spent[this.isAfterProblem ? "after" : "before"] += cost;
  }

  /** The fraction of its allowance that the cell has used. */
  private get used(): number {
    const { allowance, afterProblem } = budgetOf(this.analysis).round;
    return this.isAfterProblem ? this.spent.after / afterProblem : this.spent.before / allowance;
  }

  get isSpent(): boolean {
    return this.used > 1;
  }

  /** Whether the cell is past proof, and so costly that only its own statements and plain escalations are still tried. */
  get isGivenUp(): boolean {
    return (this.isSpent && this.isPastProof) || this.undecided.length >= budgetOf(this.analysis).mostUndecided;
  }

  /** Whether the cell has too little left for a query about these steps. */
  cannotAfford(steps: readonly EntryPoint[]): boolean {
    const isPlainEscalation = steps.length > 1 && steps.every(({ kind }) => kind !== "call");
    const isRefused = isPlainEscalation ? this.used > PLAIN_OVERDRAFT : this.isSpent || this.isGivenUp;
    return isRefused && this.isIndirect(steps);
  }

  private isOversized(steps: readonly EntryPoint[]): boolean {
    if (this.cannotAfford(steps)) return true;
    return this.tries(steps).oversized >= MAX_OVERSIZED && (this.isIndirect(steps) || this.isPastProof);
  }

  private countSize(steps: readonly EntryPoint[], outcome: CheckOutcome | null): void {
    const tries = this.tries(steps);
    tries.oversized = Math.max(-MAX_OVERSIZED, tries.oversized + (outcome === OVER_BUDGET ? 1 : -1));
  }

  /** How the queries about these steps have gone in this round. Cells that have a problem don't count against the rest. */
  private tries(steps: readonly EntryPoint[]): { failed: number; oversized: number } {
    const { analysis } = this;
    const positions = steps.map((step) => analysis.routes.positionOf(step));
    const key = `tries ${budgetOf(analysis).round.share} ${this.isAfterProblem} ${positions}`;
    return memoized(analysis, key, () => ({ failed: 0, oversized: 0 }));
  }
}

/** The cells on which a step has been found to be a problem, by itself or as an escalation. */
export function cellsOpenedBy(analysis: Analysis, entry: EntryPoint): Set<CellVerifier> {
  return memoized(analysis, `opened by ${analysis.routes.positionOf(entry)}`, () => new Set<CellVerifier>());
}
