import { tableName } from "../../schema/catalog/lookup";
import { policiesFor, rlsApplies } from "../../schema/catalog/privileges";
import type { Oid } from "../../schema/catalog/types";
import type { SoftKind } from "../encode/context";
import { type EntryPoint, entryKey, isDirect, trustableOf } from "../routes/entry-points";
import type { VerificationCondition } from "../solve";
import { type CommandFailure, failureOf } from "./broken";
import type { CellCondition } from "./condition";
import { copiedByOtherUser, copyRoutes } from "./copies";
import { cascadeAfterEscalation, conditionsOf, tablesDeciding, turnsRule, twoSteps } from "./escalation";
import { memoized } from "./memo";
import { oneStep, seesItsOwnWrites } from "./one-step";
import type { AttackPath, ClosedPath, ProofAssumption, ProofGoal, ProofScript } from "./proof";
import { findCounterexample, OVER_BUDGET, refute } from "./query";
import type { QueryOptions } from "./query-options";
import { doubtfulColumns, selfEdited } from "./self-edited";
import { powersOver, selfGranted } from "./self-granted";
import type { Analysis, Cell, CheckOutcome, Counterexample, OpenCause } from "./types";
import { isFault, mayBeFault } from "./verdict";

/** After this many replays that guess at one function's unread code have failed, we stop guessing. */
const MAX_GUESSES = 12;
/** A step that has outgrown the budget for this many questions is not tried for others. */
const MAX_OVERSIZED = 3;
const LIKE_A_FAULT: readonly SoftKind[] = ["replayable", "no-secret", "anyone", "stranger"];

/** The first route of a cell that was left undecided. `path` is null where the work on the whole cell was given up. */
export interface OpenPath {
  readonly path: AttackPath | null;
  readonly cause: OpenCause;
}

/** What is known of one cell, as its routes are asked about in turn. */
export class CellVerifier {
  fault: Counterexample | null = null;
  question: Counterexample | null = null;
  /** Why the command always fails for its rightful callers. */
  failure: CommandFailure | null = null;
  open: OpenPath | null = null;
  /** These two may repeat an item. */
  readonly closed: ClosedPath[] = [];
  readonly assumptions: ProofAssumption[] = [];
  readonly scripts: ProofScript[] = [];
  /** The relations and routines on which a proof would rest. */
  readonly touched = new Set<Oid>();

  constructor(
    private readonly analysis: Analysis,
    readonly cell: Cell,
  ) {
    this.touched.add(cell.table.oid);
  }

  private get isPastProof(): boolean {
    return this.open !== null || this.question !== null;
  }

  /** Every way to the cell's rows in one step, and then in two. */
  async checkAll(): Promise<void> {
    const { analysis, cell } = this;
    const reaching: { entry: EntryPoint; role: string }[] = [];
    for (const entry of this.untrusted(analysis.routes.to(cell.table, cell.command))) {
      for (const role of entry.roles) {
        if (await this.isClosed(entry, role)) continue;
        reaching.push({ entry, role });
        await this.checkOneStep(entry, role);
        if (this.fault) return;
      }
    }
    await this.checkEscalations(reaching);
    await this.checkCopies();
    if (this.question && cell.intent.rules[cell.command].source === "inferred") await this.checkSelfGranted(reaching);
  }

  /** Foreign-key actions that follow from writes by this step. */
  async checkCascade(entry: EntryPoint): Promise<void> {
    for (const role of this.untrusted([entry]).length > 0 ? entry.roles : []) {
      await this.check("cascade", { kind: "cascade", entry }, [entry], role, () =>
        oneStep(this.analysis, this.cell, entry, role, { cascades: true }),
      );
    }
  }

  /** The same, where a first write makes the parent's rule permit the step. The attack is told on the parent. */
  async checkEscalatedCascade(parent: Cell, second: EntryPoint): Promise<void> {
    const { analysis, cell } = this;
    const deciding = tablesDeciding(analysis, parent);
    if (deciding.size === 0 || this.untrusted([second]).length === 0) return;
    for (const oid of deciding) this.touched.add(oid);
    for (const first of this.untrusted(analysis.routes.writing(deciding))) {
      for (const role of first.roles.filter((one) => second.roles.includes(one))) {
        if (this.fault || this.isPastProof) return;
        if ((await this.isClosed(first, role)) || (await this.isClosed(second, role))) continue;
        const path: AttackPath = { kind: "escalated-cascade", first, second };
        const { table, command } = parent;
        const refuted = this.isOversized(first) ? OVER_BUDGET : this.neverTurnsRule(first, role, parent);
        if (refuted) {
          this.record(path, role, refuted, { kind: "turns-rule", entry: first, table });
          continue;
        }
        const build = (): VerificationCondition =>
          cascadeAfterEscalation(analysis, cell, parent, [first, second], role);
        const outcome = refute(analysis, build, { touched: this.touched });
        this.record(path, role, outcome ?? { kind: "open", cause: { kind: "escalated-cascade", table, command } });
      }
    }
  }

  /** A column such as `credits` that users can set for themselves is the more pressing question, if there are two. */
  async checkSelfEdited(faults: readonly Counterexample[]): Promise<void> {
    const { analysis, cell } = this;
    const columns = this.fault || this.failure ? [] : doubtfulColumns(cell, faults);
    const role = analysis.intent.callers.roles.find((name) => name !== "anon");
    const entry = columns.length > 0 ? analysis.routes.to(cell.table, cell.command)[0] : undefined;
    if (!entry || !role || !entry.roles.includes(role) || !isDirect(analysis.schema, entry, cell.table, cell.command))
      return;
    const key = `attack:${entryKey(entry)} of one's own row`;
    if (analysis.supervision.abandoned.has(key) || (await this.isClosed(entry, role))) return;
    const outcome = await findCounterexample(analysis, () => selfEdited(analysis, cell, columns, entry, role), {
      touched: new Set(),
      required: ["anyone", "stranger", "no-secret"],
      beforeReplay: () => this.announce(key, { kind: "step", entry }),
    });
    if (outcome.kind === "violated") this.question = outcome.counterexample;
  }

  private announce(key: string, path: AttackPath): void {
    const { supervision, progress, labelOf } = this.analysis;
    supervision.onActivity({ key, stage: "replaying", label: labelOf({ kind: "replay", path }), ...progress });
  }

  private untrusted(entries: readonly EntryPoint[]): EntryPoint[] {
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

  /** A direct statement reaches no row if no policy admits it, or if it always fails. */
  private async isClosed(entry: EntryPoint, role: string): Promise<boolean> {
    const { analysis, cell } = this;
    const { catalog } = analysis.schema;
    if (entry.kind !== "statement" || entry.relation.view) return false;
    const { relation, command } = entry;
    const hasNoPolicy =
      rlsApplies(catalog, role, relation) &&
      !policiesFor(catalog, role, relation, command).some(({ policy }) => policy.permissive);
    // A BEFORE trigger runs before an insert is refused, and a statement's trigger runs with no rows.
    const hasCode =
      relation.triggers.some(({ perRow, timing }) => !perRow || (timing === "before" && command === "insert")) ||
      relation.rules.length > 0 ||
      relation.children.length > 0;
    const why =
      hasNoPolicy && !hasCode
        ? "no-policy"
        : (await failureOf(analysis, relation, command, role))
          ? "always-fails"
          : null;
    this.touched.add(relation.oid);
    if (why && isDirect(analysis.schema, entry, cell.table, cell.command)) this.closed.push({ kind: why, entry, role });
    return why !== null;
  }

  private async checkOneStep(entry: EntryPoint, role: string): Promise<void> {
    const { analysis, cell } = this;
    const path: AttackPath = { kind: "step", entry };
    if (this.question && !mayBeFault(analysis.schema, cell, entry)) return;
    await this.check("step", path, [entry], role, () => oneStep(analysis, cell, entry, role));
    if (!isDirect(analysis.schema, entry, cell.table, cell.command)) return;
    if (seesItsOwnWrites(analysis, entry, role) && !this.question && !this.open) {
      this.assumptions.push({ kind: "policies-row-by-row" });
      await this.check("many rows", { kind: "many-rows", entry }, [entry], role, () =>
        oneStep(analysis, cell, entry, role, { midStatement: true }),
      );
    }
    if (this.question && cell.command === "update" && cell.intent.ownership?.plain) {
      await this.check("handover", path, [entry], role, () => oneStep(analysis, cell, entry, role, { handover: true }));
    }
  }

  private async checkCopies(): Promise<void> {
    const { analysis, cell } = this;
    for (const route of this.fault ? [] : copyRoutes(analysis, cell)) {
      const { entry, writer, reader } = route;
      if (await this.isClosed(entry, writer)) continue;
      await this.check(`copy by ${writer}`, { kind: "copy", entry, writer }, [entry], reader, () =>
        copiedByOtherUser(analysis, cell, route),
      );
    }
  }

  private async checkEscalations(reaching: readonly { entry: EntryPoint; role: string }[]): Promise<void> {
    const { analysis, cell } = this;
    const deciding = tablesDeciding(analysis, cell);
    if (deciding.size === 0 || reaching.length === 0) return;
    for (const oid of deciding) this.touched.add(oid);
    const isSelfGrant = (entry: EntryPoint): boolean =>
      entry.kind === "statement" && entry.relation.oid === cell.intent.ownership?.through;
    for (const first of this.untrusted(analysis.routes.writing(deciding))) {
      for (const role of first.roles) {
        const seconds = reaching.filter((second) => second.role === role).map(({ entry }) => entry);
        const mayMatter = !this.question || cell.intent.rules[cell.command].source === "declared" || isSelfGrant(first);
        if (seconds.length === 0 || !mayMatter || this.skipsOpaque(first) || (await this.isClosed(first, role)))
          continue;
        const path: AttackPath = { kind: "escalation", first, second: null };
        const refuted = this.isOversized(first) ? OVER_BUDGET : this.neverTurnsRule(first, role);
        if (refuted) this.record(path, role, refuted, { kind: "turns-rule", entry: first, table: cell.table });
        for (const second of refuted ? [] : seconds) {
          await this.check("escalation", { ...path, second }, [first, second], role, () =>
            twoSteps(analysis, cell, first, second, role),
          );
          if (this.fault) return;
          // Once the cell can't be proved, only the plainest second step is worth a try.
          if (this.open || this.question) break;
        }
      }
    }
  }

  /** This can only turn a question into a fault, so it has no part in a proof. */
  private async checkSelfGranted(reaching: readonly { entry: EntryPoint; role: string }[]): Promise<void> {
    const { analysis, cell } = this;
    const direct = reaching.find(
      ({ entry, role }) => role !== "anon" && isDirect(analysis.schema, entry, cell.table, cell.command),
    );
    if (!direct) return;
    const { entry: second, role } = direct;
    for (const [index, power] of powersOver(analysis, cell, role).entries()) {
      for (const first of this.untrusted(analysis.routes.writing(power.tables))) {
        const isPlain =
          first.kind === "account" ||
          (first.kind === "statement" && power.tables.has(first.relation.oid) && first.command !== "delete");
        if (this.fault || !isPlain || !first.roles.includes(role) || (await this.isClosed(first, role))) continue;
        await this.check(`power ${index}`, { kind: "escalation", first, second: null }, [first, second], role, () =>
          selfGranted(analysis, cell, power, first, second, role),
        );
      }
    }
  }

  /** Select and delete judge only the row that is there, so with one rule they share this answer. */
  private neverTurnsRule(first: EntryPoint, role: string, cell = this.cell): CheckOutcome | null {
    const { analysis } = this;
    const { table, command } = cell;
    const conditions = conditionsOf(cell).map(({ sql }) => sql);
    const { outcome, touched } = memoized(
      analysis,
      `turns ${table.oid} ${command === "select" ? "delete" : command} ${conditions.join(" | ")} ${analysis.routes.entries.indexOf(first)} ${role}`,
      () => {
        const queryOptions = {
          identity: { kind: "turns the rule", cell, entries: [first], role },
          touched: new Set<Oid>(),
          isBestEffort: this.isPastProof,
        };
        const answer = refute(analysis, () => turnsRule(analysis, cell, first, role), queryOptions);
        if (answer === OVER_BUDGET) this.tries([first]).oversized++;
        return { outcome: answer, touched: queryOptions.touched };
      },
    );
    for (const oid of touched) this.touched.add(oid);
    return outcome;
  }

  /** Code that may do anything adds nothing to a cell that already can't be proved. */
  private skipsOpaque({ effects }: EntryPoint): boolean {
    return (
      (effects.anything || effects.setsSession) &&
      this.isPastProof &&
      !effects.reads.has(this.cell.table.oid) &&
      !effects.writes.has(this.cell.table.oid)
    );
  }

  private async check(
    kind: string,
    path: AttackPath,
    entries: readonly EntryPoint[],
    role: string,
    build: () => CellCondition,
  ): Promise<void> {
    const { analysis, cell } = this;
    if (this.fault || entries.some((entry) => this.skipsOpaque(entry))) return;
    const key = `attack:${entries.map(entryKey).join(" then ")}`;
    if (analysis.supervision.abandoned.has(key)) {
      const outcome = refute(analysis, build, { touched: this.touched });
      this.record(path, role, outcome ?? { kind: "open", cause: { kind: "replay-timeout" } });
      return;
    }
    const guesses = this.tries(entries);
    const isIndirect = entries.some((entry) => !isDirect(analysis.schema, entry, cell.table, cell.command));
    if (isIndirect && this.isOversized(...entries)) {
      this.record(path, role, OVER_BUDGET);
      return;
    }
    const isDeclared = cell.intent.rules[cell.command].source === "declared" || cell.intent.protections.length > 0;
    const queryOptions: QueryOptions = {
      touched: this.touched,
      identity: { kind, cell, entries, role },
      required: !this.question ? [] : isDeclared ? ["no-secret"] : LIKE_A_FAULT,
      isBestEffort: isIndirect && this.isPastProof,
      replaysOpaque: guesses.failed < MAX_GUESSES,
      beforeReplay: () => this.announce(key, path),
    };
    const outcome = await findCounterexample(analysis, build, queryOptions);
    if (outcome.kind === "open" && outcome.cause.kind === "opaque") guesses.failed++;
    if (outcome === OVER_BUDGET) guesses.oversized++;
    this.record(path, role, outcome);
  }

  /** How questions about these steps have gone, over all cells. */
  private tries(entries: readonly EntryPoint[]): { failed: number; oversized: number } {
    return memoized(this.analysis, `tries ${entries.map(entryKey).join()}`, () => ({ failed: 0, oversized: 0 }));
  }

  private isOversized(...entries: readonly EntryPoint[]): boolean {
    return this.tries(entries).oversized >= MAX_OVERSIZED;
  }

  private record(
    path: AttackPath,
    role: string,
    outcome: CheckOutcome,
    goal: ProofGoal = { kind: "breaks-rule", path },
  ): void {
    // Only a cell that has a question insists on anything, and that question stands.
    if (outcome.kind === "ruled-out") return;
    if (outcome.kind === "open") this.open ??= { path, cause: outcome.cause };
    else if (outcome.kind === "violated") {
      if (!outcome.isOnlyQuestion && isFault(this.analysis.schema, outcome.counterexample))
        this.fault = outcome.counterexample;
      else this.question ??= outcome.counterexample;
    } else {
      this.closed.push({ kind: "proved", path, role });
      this.assumptions.push(...outcome.assumptions);
      if (outcome.smtlib) this.scripts.push({ goal, role, smtlib: outcome.smtlib });
    }
  }
}
