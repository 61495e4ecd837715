import { tableName } from "../../schema/catalog/lookup";
import { policiesFor, rlsApplies } from "../../schema/catalog/privileges";
import type { Oid } from "../../schema/catalog/types";
import type { HopeKind } from "../encode/world";
import { type Entry, entryKey, isDirect, trustableOf } from "../routes/entries";
import type { VerificationCondition } from "../solve";
import { ask, BUDGET, refute } from "./ask";
import type { Asking } from "./asking";
import { type Failure, failureOf } from "./broken";
import { cascadeAfterEscalation, conditionsOf, tablesDeciding, turnsRule, twoSteps } from "./escalation";
import { remember } from "./memo";
import { oneStep, seesItsOwnWrites } from "./one-step";
import type { AttackPath, ClosedPath, ProofAssumption, ProofGoal, ProofScript } from "./proof";
import type { Question } from "./question";
import { doubtfulColumns, selfEdited } from "./self-edited";
import { powersOver, selfGranted } from "./self-granted";
import type { Analysis, Breach, Cell, OpenCause, Outcome } from "./types";
import { isFault, mayBeFault } from "./verdict";

/** After this many replays that guess at one function's unread code have failed, we stop guessing. */
const MAX_GUESSES = 12;
/** A step that has outgrown the budget for this many questions is not tried for others. */
const MAX_OVERSIZED = 3;
const LIKE_A_FAULT: readonly HopeKind[] = ["replayable", "no-secret", "anyone", "stranger"];

/** The first route of a cell that was left undecided. `path` is null where the work on the whole cell was given up. */
export interface OpenPath {
  readonly path: AttackPath | null;
  readonly cause: OpenCause;
}

/** What is known of one cell, as its routes are asked about in turn. */
export class Inquiry {
  fault: Breach | null = null;
  question: Breach | null = null;
  /** Why the command always fails for its rightful callers. */
  failure: Failure | null = null;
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
  async askAll(): Promise<void> {
    const { analysis, cell } = this;
    const reaching: { entry: Entry; role: string }[] = [];
    for (const entry of this.untrusted(analysis.routes.to(cell.table, cell.command))) {
      for (const role of entry.roles) {
        if (await this.isClosed(entry, role)) continue;
        reaching.push({ entry, role });
        await this.askOneStep(entry, role);
        if (this.fault) return;
      }
    }
    await this.askEscalations(reaching);
    if (this.question && cell.intent.rules[cell.command].source === "inferred") await this.askSelfGranted(reaching);
  }

  /** Foreign-key actions that follow from writes by this step. */
  async askCascade(entry: Entry): Promise<void> {
    for (const role of this.untrusted([entry]).length > 0 ? entry.roles : []) {
      await this.put("cascade", { kind: "cascade", entry }, [entry], role, () =>
        oneStep(this.analysis, this.cell, entry, role, { cascades: true }),
      );
    }
  }

  /** The same, where a first write makes the parent's rule permit the step. The attack is told on the parent. */
  async askEscalatedCascade(parent: Cell, second: Entry): Promise<void> {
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
        const refuted = this.isOversized(first) ? BUDGET : this.neverTurnsRule(first, role, parent);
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
  async askSelfEdited(faults: readonly Breach[]): Promise<void> {
    const { analysis, cell } = this;
    const columns = this.fault || this.failure ? [] : doubtfulColumns(cell, faults);
    const role = analysis.intent.callers.roles.find((name) => name !== "anon");
    const entry = columns.length > 0 ? analysis.routes.to(cell.table, cell.command)[0] : undefined;
    if (!entry || !role || !entry.roles.includes(role) || !isDirect(analysis.schema, entry, cell.table, cell.command))
      return;
    const key = `attack:${entryKey(entry)} of one's own row`;
    if (analysis.supervision.abandoned.has(key) || (await this.isClosed(entry, role))) return;
    const outcome = await ask(analysis, () => selfEdited(analysis, cell, columns, entry, role), {
      touched: new Set(),
      insisted: ["anyone", "stranger", "no-secret"],
      beforeReplay: () => this.announce(key, { kind: "step", entry }),
    });
    if (outcome.kind === "breached") this.question = outcome.breach;
  }

  private announce(key: string, path: AttackPath): void {
    const { supervision, progress, labelOf } = this.analysis;
    supervision.onActivity({ key, stage: "replaying", label: labelOf({ kind: "replay", path }), ...progress });
  }

  private untrusted(entries: readonly Entry[]): Entry[] {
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
  private async isClosed(entry: Entry, role: string): Promise<boolean> {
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

  private async askOneStep(entry: Entry, role: string): Promise<void> {
    const { analysis, cell } = this;
    const path: AttackPath = { kind: "step", entry };
    if (this.question && !mayBeFault(analysis.schema, cell, entry)) return;
    await this.put("step", path, [entry], role, () => oneStep(analysis, cell, entry, role));
    if (!isDirect(analysis.schema, entry, cell.table, cell.command)) return;
    if (seesItsOwnWrites(analysis, entry, role) && !this.question && !this.open) {
      this.assumptions.push({ kind: "policies-row-by-row" });
      await this.put("many rows", { kind: "many-rows", entry }, [entry], role, () =>
        oneStep(analysis, cell, entry, role, { midStatement: true }),
      );
    }
    if (this.question && cell.command === "update" && cell.intent.ownership?.plain) {
      await this.put("handover", path, [entry], role, () => oneStep(analysis, cell, entry, role, { handover: true }));
    }
  }

  private async askEscalations(reaching: readonly { entry: Entry; role: string }[]): Promise<void> {
    const { analysis, cell } = this;
    const deciding = tablesDeciding(analysis, cell);
    if (deciding.size === 0 || reaching.length === 0) return;
    for (const oid of deciding) this.touched.add(oid);
    const isSelfGrant = (entry: Entry): boolean =>
      entry.kind === "statement" && entry.relation.oid === cell.intent.ownership?.through;
    for (const first of this.untrusted(analysis.routes.writing(deciding))) {
      for (const role of first.roles) {
        const seconds = reaching.filter((second) => second.role === role).map(({ entry }) => entry);
        const mayMatter = !this.question || cell.intent.rules[cell.command].source === "declared" || isSelfGrant(first);
        if (seconds.length === 0 || !mayMatter || this.skipsUnread(first) || (await this.isClosed(first, role)))
          continue;
        const path: AttackPath = { kind: "escalation", first, second: null };
        const refuted = this.isOversized(first) ? BUDGET : this.neverTurnsRule(first, role);
        if (refuted) this.record(path, role, refuted, { kind: "turns-rule", entry: first, table: cell.table });
        for (const second of refuted ? [] : seconds) {
          await this.put("escalation", { ...path, second }, [first, second], role, () =>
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
  private async askSelfGranted(reaching: readonly { entry: Entry; role: string }[]): Promise<void> {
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
        await this.put(`power ${index}`, { kind: "escalation", first, second: null }, [first, second], role, () =>
          selfGranted(analysis, cell, power, first, second, role),
        );
      }
    }
  }

  /** Select and delete judge only the row that is there, so with one rule they share this answer. */
  private neverTurnsRule(first: Entry, role: string, cell = this.cell): Outcome | null {
    const { analysis } = this;
    const { table, command } = cell;
    const conditions = conditionsOf(cell).map(({ sql }) => sql);
    const { outcome, touched } = remember(
      analysis,
      `turns ${table.oid} ${command === "select" ? "delete" : command} ${conditions.join(" | ")} ${analysis.routes.entries.indexOf(first)} ${role}`,
      () => {
        const asking = {
          identity: { kind: "turns the rule", cell, entries: [first], role },
          touched: new Set<Oid>(),
          isAside: this.isPastProof,
        };
        const answer = refute(analysis, () => turnsRule(analysis, cell, first, role), asking);
        if (answer === BUDGET) this.tries([first]).oversized++;
        return { outcome: answer, touched: asking.touched };
      },
    );
    for (const oid of touched) this.touched.add(oid);
    return outcome;
  }

  /** Code that may do anything adds nothing to a cell that already can't be proved. */
  private skipsUnread({ reach }: Entry): boolean {
    return (
      (reach.anything || reach.setsSession) &&
      this.isPastProof &&
      !reach.reads.has(this.cell.table.oid) &&
      !reach.writes.has(this.cell.table.oid)
    );
  }

  private async put(
    kind: string,
    path: AttackPath,
    entries: readonly Entry[],
    role: string,
    build: () => Question,
  ): Promise<void> {
    const { analysis, cell } = this;
    if (this.fault || entries.some((entry) => this.skipsUnread(entry))) return;
    const key = `attack:${entries.map(entryKey).join(" then ")}`;
    if (analysis.supervision.abandoned.has(key)) {
      const outcome = refute(analysis, build, { touched: this.touched });
      this.record(path, role, outcome ?? { kind: "open", cause: { kind: "replay-timeout" } });
      return;
    }
    const guesses = this.tries(entries);
    const isIndirect = entries.some((entry) => !isDirect(analysis.schema, entry, cell.table, cell.command));
    if (isIndirect && this.isOversized(...entries)) {
      this.record(path, role, BUDGET);
      return;
    }
    const isDeclared = cell.intent.rules[cell.command].source === "declared" || cell.intent.protections.length > 0;
    const asking: Asking = {
      touched: this.touched,
      identity: { kind, cell, entries, role },
      insisted: !this.question ? [] : isDeclared ? ["no-secret"] : LIKE_A_FAULT,
      isAside: isIndirect && this.isPastProof,
      triesUnread: guesses.failed < MAX_GUESSES,
      beforeReplay: () => this.announce(key, path),
    };
    const outcome = await ask(analysis, build, asking);
    if (outcome.kind === "open" && outcome.cause.kind === "opaque") guesses.failed++;
    if (outcome === BUDGET) guesses.oversized++;
    this.record(path, role, outcome);
  }

  /** How questions about these steps have gone, over all cells. */
  private tries(entries: readonly Entry[]): { failed: number; oversized: number } {
    return remember(this.analysis, `tries ${entries.map(entryKey).join()}`, () => ({ failed: 0, oversized: 0 }));
  }

  private isOversized(...entries: readonly Entry[]): boolean {
    return this.tries(entries).oversized >= MAX_OVERSIZED;
  }

  private record(
    path: AttackPath,
    role: string,
    outcome: Outcome,
    goal: ProofGoal = { kind: "breaks-rule", path },
  ): void {
    // Only a cell that has a question insists on anything, and that question stands.
    if (outcome.kind === "ruled-out") return;
    if (outcome.kind === "open") this.open ??= { path, cause: outcome.cause };
    else if (outcome.kind === "breached") {
      if (!outcome.isOnlyQuestion && isFault(this.analysis.schema, outcome.breach)) this.fault = outcome.breach;
      else this.question ??= outcome.breach;
    } else {
      this.closed.push({ kind: "proved", path, role });
      this.assumptions.push(...outcome.assumptions);
      if (outcome.smtlib) this.scripts.push({ goal, role, smtlib: outcome.smtlib });
    }
  }
}
