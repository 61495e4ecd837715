/** Gets an incomplete or misordered history to load, and records each repair and the proofs that it rules out. */

import { SQLSTATE } from "../../../core/sql/sqlstate";
import type { SourceFile } from "../../../core/types";
import type { SqlError } from "../../connection";
import { mentionedNames } from "../../input/blocks";
import { locateError } from "../failures/locate";
import { DUPLICATE } from "../failures/repeated";
import type { LoadStep } from "../plan";
import {
  createdBy,
  missingObjectIn,
  nameKey,
  plainSteps,
  type SchemaObject,
  stepWithText,
  tableOf,
  wordingOf,
} from "./definitions";
import { GuessEvidence } from "./evidence";
import { cliOrderConflicts, type FileMove, lastDefinitions, type OrderConflict, orderConflicts } from "./file-order";
import { Guesser } from "./guesses";
import { RepairLog } from "./log";
import {
  addingOnlyNewColumns,
  dropConstraintSql,
  dropIfExistsSql,
  dropSql,
  rerunSql,
  withoutCallsTo,
  withoutInvalidGuard,
  withSinglePercents,
} from "./readings";
import { oidOf, type RepairTarget, runAt } from "./target";

export interface RepairSources {
  /** In the order in which they are applied. */
  readonly files: readonly (readonly LoadStep[])[];
  readonly moves: readonly FileMove[];
  /** What the SQL beside the migrations adds. */
  readonly loose: readonly LoadStep[];
  readonly generatedTypes: SourceFile | undefined;
}

/** A statement that creates an object. `outer` is the DO block that holds it, or else the statement itself. */
interface Creation {
  readonly object: SchemaObject;
  readonly step: LoadStep;
  readonly outer: LoadStep;
}

/** A statement gets past one error with each repair. */
const MAX_REPAIRS_PER_STATEMENT = 40;
const MIGRATION = /(^|\/)(migrations\/|\d+_[^/]*$)/i;

export class Repairer {
  readonly log = new RepairLog();
  private readonly steps: readonly LoadStep[];
  private readonly positions: ReadonlyMap<LoadStep, number>;
  /** The position of the statement that the load has reached. */
  private position = 0;
  /** The statements that were run, or tried, ahead of their place. */
  private readonly hoisted = new Map<LoadStep, "ran" | "tried">();
  private readonly conflicts: OrderConflict[] = [];
  private hasDoubledPercents = false;
  private creations: readonly Creation[] | undefined;
  private lazyGuesser: Guesser | undefined;

  constructor(
    private readonly target: RepairTarget,
    private readonly sources: RepairSources,
  ) {
    this.steps = [...sources.files.flat(), ...sources.loose];
    this.positions = new Map(this.steps.map((step, position) => [step, position]));
  }

  /** Runs a statement of the migrations. Returns the error that no repair got it past. */
  async apply(step: LoadStep): Promise<SqlError | null> {
    this.position = this.positions.get(step) ?? this.position;
    if (this.hoisted.get(step) !== "ran") return this.attemptWithRepairs(step);
    // A statement between the two places may have dropped or replaced the object.
    const error = await this.target.attempt(step);
    return error && DUPLICATE.includes(error.code) ? null : error;
  }

  /** Runs after the last migration. */
  async finish(): Promise<void> {
    const { log, sources } = this;
    for (const { needing, creating, conflicts } of sources.moves) {
      const [early, late] = [needing.statement.location, creating.statement.location];
      log.report(
        "warning",
        `This needs ${creating.head.name?.name}, which the later file ${late.file} creates, so that file was applied first.`,
        early,
      );
      log.assumptions.add("Files whose names put them too late ran just before the first file that needs them.");
      log.misdatedFiles.add(early.file).add(late.file);
      this.conflicts.push(...conflicts);
    }
    this.conflicts.push(...cliOrderConflicts(sources.files));
    await this.markConflicts();
    await this.applyLooseFiles();
    const last = this.steps.at(-1);
    const isCreated = (name: SchemaObject["name"]): boolean => this.creationsOf({ kind: "relation", name }).length > 0;
    if (last && (sources.generatedTypes || this.lazyGuesser)) await this.guesser.complete(last, isCreated);
  }

  private get guesser(): Guesser {
    const { files, generatedTypes } = this.sources;
    const isHistory = files.length > 1 || MIGRATION.test(this.steps[0]?.statement.location.file ?? "");
    this.lazyGuesser ??= new Guesser(
      this.target,
      new GuessEvidence(this.steps, generatedTypes),
      this.log,
      isHistory,
      (object, step) => this.hoist(object, step),
    );
    return this.lazyGuesser;
  }

  private async attemptWithRepairs(written: LoadStep): Promise<SqlError | null> {
    const halved = withSinglePercents(written);
    const step = (this.hasDoubledPercents && halved && stepWithText(written, halved)) || written;
    let error = await this.target.attempt(step);
    if (!error || step.action.kind !== "run") return error;
    if (await this.readPercentsAsSingle(step)) return null;
    for (let repairs = 0; error && repairs < MAX_REPAIRS_PER_STATEMENT && (await this.repair(step, error)); repairs++)
      error = await this.target.attempt(step);
    if (error?.code === SQLSTATE.SYNTAX_ERROR) return this.applyWithoutInvalidGuard(step, error);
    if (error && (await this.createWithoutMissingFunction(step, error))) return null;
    // The statement still counts as failed, for the columns that exist. Later statements may need its other columns.
    const adding = error?.code === SQLSTATE.DUPLICATE_COLUMN ? addingOnlyNewColumns(step) : null;
    if (adding) await runAt(this.target, step, adding);
    return error;
  }

  /** Whether something was supplied or changed, so that the statement is worth another try. */
  private async repair(step: LoadStep, error: SqlError): Promise<boolean> {
    if (step.head.verb === "drop" || step.head.verb === "comment") return false;
    const missing = missingObjectIn(error);
    if (missing && (await this.hoist(missing, step, error))) return true;
    // An object that the SQL creates, or failed to create, is not made up as well.
    const isDefinedBySql = missing !== null && missing.kind !== "column" && this.creationsOf(missing).length > 0;
    if (missing && !isDefinedBySql && (await this.guesser.supply(missing, step, error))) return true;
    return (await this.lazyGuesser?.revise(step, error)) ?? false;
  }

  /** Runs the later statement that creates a missing object. It runs again in its own place, so the last definition wins. */
  private async hoist(missing: SchemaObject, needing: LoadStep, error?: SqlError): Promise<boolean> {
    const named = new Set(mentionedNames(needing.statement.tokens).map(({ name }) => name));
    const candidates = this.creationsOf(missing).filter(
      ({ object, step, outer }) =>
        (this.positions.get(outer) ?? 0) > this.position &&
        !this.hoisted.has(step) &&
        (object.kind === "column" ? named.has(object.table?.name ?? "") : step.head.verb === "create"),
    );
    for (const { step, outer } of candidates) {
      const isLoose = this.sources.loose.includes(outer);
      const isSameFile =
        !isLoose && outer.statement.location.file === this.steps[this.position]?.statement.location.file;
      // In one file the order is the author's. A GRANT or ALTER that comes too early has failed on their server too.
      if (isSameFile && needing.head.verb !== "create" && !this.hoisted.has(needing)) continue;
      this.hoisted.set(step, "tried");
      if (await this.attemptWithRepairs(step)) continue;
      this.hoisted.set(step, "ran");
      if (isLoose) await this.markLoose(step, true);
      else await this.noteHoisted(step, outer, needing, isSameFile ? error : undefined);
      return true;
    }
    return false;
  }

  /** `error` is given if the statement that needs the object is in the same file, and so fails wherever the file runs. */
  private async noteHoisted(
    step: LoadStep,
    outer: LoadStep,
    needing: LoadStep,
    error: SqlError | undefined,
  ): Promise<void> {
    const { log } = this;
    const { file, line } = step.statement.location;
    const sentence = `The statement at ${file}:${line} defines what this one needs, so it was run first.`;
    if (error) log.report("error", `${error.message}. ${sentence}`, locateError(needing, error));
    else log.report("warning", sentence, needing.statement.location);
    log.assumptions.add(
      "An object that is used before the statement that creates it already existed, as that statement defines it.",
    );
    if (!error) log.misdatedFiles.add(needing.statement.location.file).add(file);
    const isTable = step.head.object === "table" && step.head.verb === "create";
    const undo = dropSql(needing);
    if (error && undo) {
      const reason = `The ${needing.head.object} ${needing.head.name?.name} comes before something that it needs, so it may not exist.`;
      await this.markUnsure(needing, reason, isTable ? undefined : undo);
    }
    const creatorFile = this.sources.files.find((steps) => steps.includes(outer));
    if (error || !isTable || !creatorFile) return;
    // The table may have existed all along, or this file may be misdated.
    const key = nameKey(step.head.name ?? { schema: null, name: "" });
    const isOnTable = (other: LoadStep): boolean => nameKey(tableOf(other) ?? { schema: null, name: "" }) === key;
    const earlier = this.steps.slice(this.position, this.positions.get(creatorFile[0] ?? outer));
    this.conflicts.push(...orderConflicts(earlier.filter(isOnTable), creatorFile.filter(isOnTable)));
  }

  /** The statement, or a function that it calls, may have been written for a driver that sends `%%` as `%`. */
  private async readPercentsAsSingle(step: LoadStep): Promise<boolean> {
    if (this.hasDoubledPercents) return false;
    const called = new Set(
      step.head.verb === "create" ? [] : mentionedNames(step.statement.tokens).map(({ name }) => name),
    );
    const definitions = new Map(
      this.steps
        .slice(0, called.size > 0 ? this.position : 0)
        .filter(({ head }) => head.verb === "create" && head.object === "function" && called.has(head.name?.name ?? ""))
        .map((one) => [one.head.name?.name, one]),
    );
    const rewritten = [...definitions.values(), step].flatMap((one) => {
      const text = withSinglePercents(one)?.replace(
        /^create\s+(?=function|procedure)/i,
        one === step ? "$&" : "create or replace ",
      );
      return text ? { step: one, text } : one === step ? { step, text: step.statement.text } : [];
    });
    if (!rewritten.some((one) => withSinglePercents(one.step))) return false;
    if (!(await this.target.db.trial(rewritten.map(({ text }) => text).join("\n;"))).ok) return false;
    for (const one of rewritten) if (!(await runAt(this.target, one.step, one.text))) return false;
    this.hasDoubledPercents = true;
    this.log.report(
      "warning",
      "This runs only with `%%` read as `%`, as Python's drivers send it. So it was read that way, here and from here on.",
      step.statement.location,
    );
    return true;
  }

  private async applyWithoutInvalidGuard(step: LoadStep, error: SqlError): Promise<SqlError | null> {
    const text = withoutInvalidGuard(step);
    const plain = text === null ? undefined : stepWithText(step, text);
    const failure = plain ? await this.attemptWithRepairs(plain) : error;
    if (failure) return DUPLICATE.includes(failure.code) ? failure : error;
    const guard = /\bif\s+not\s+exists\b/i.test(step.statement.text) ? "IF NOT EXISTS" : "OR REPLACE";
    const reason = `Postgres has no ${guard} here, so this statement fails as written. It was applied without those words.`;
    this.log.report("error", `${error.message}. ${reason}`, locateError(step, error));
    const undo = dropIfExistsSql(step) ?? (plain && dropConstraintSql(plain)) ?? undefined;
    if (step.head.object !== "type") await this.markUnsure(step, reason, undo);
    return null;
  }

  /** A default or check on a missing function must not take the table, and its holes, out of the report. */
  private async createWithoutMissingFunction(step: LoadStep, error: SqlError): Promise<boolean> {
    const missing = missingObjectIn(error);
    const text = missing?.kind === "function" ? withoutCallsTo(step, missing.name.name) : null;
    const reduced = text === null ? undefined : stepWithText(step, text);
    if (!reduced || (await this.attemptWithRepairs(reduced))) return false;
    const reason = `The table ${step.head.name?.name} was created without the defaults and checks that call ${missing?.name.name}(), which no file creates.`;
    this.log.report("error", `${error.message}. ${reason}`, locateError(step, error));
    const relation = await this.markUnsure(step, reason);
    if (relation !== undefined) this.log.caveats.set(relation, reason);
    return true;
  }

  private async applyLooseFiles(): Promise<void> {
    const tallies = new Map<string, { first: LoadStep; applied: number; failed: number }>();
    const migrationText = this.sources.files.flat().map(({ statement }) => statement.text.toLowerCase());
    for (const step of this.sources.loose) {
      const wasHoisted = this.hoisted.get(step) === "ran";
      const error = wasHoisted ? null : await this.apply(step);
      const tally = tallies.get(step.statement.location.file) ?? { first: step, applied: 0, failed: 0 };
      tallies.set(step.statement.location.file, tally);
      tally[error ? "failed" : "applied"]++;
      const name = step.head.name?.name.toLowerCase() ?? "";
      if (!error && !wasHoisted)
        await this.markLoose(
          step,
          step.head.object === "function" && migrationText.some((text) => text.includes(name)),
        );
    }
    for (const [file, { first, applied, failed }] of tallies) {
      if (applied === 0) continue;
      const skipped = failed > 0 ? ` ${failed} more failed.` : "";
      this.log.report(
        "warning",
        `${file} is no migration, but may have been run by hand. The ${applied === 1 ? "statement that adds" : `${applied} statements that add`} to the schema ${applied === 1 ? "was" : "were"} applied last.${skipped}`,
        first.statement.location,
      );
    }
  }

  /** A new route can only make proofs harder. A new table, or a function that the migrations call, could make them easier. */
  private async markLoose(step: LoadStep, isUsedByMigrations: boolean): Promise<void> {
    const { verb, object, name, table } = step.head;
    const reason = `Only ${step.statement.location.file} defines ${name?.name}, and that file is no migration, so it may never have been run.`;
    if (object === "policy") {
      // A policy that shows more rows can make another policy's NOT EXISTS false.
      const isRead = table?.schema !== "storage" && !/\bfor\s+(insert|update|delete)\b/i.test(step.statement.text);
      if (isRead) await this.markUnsure(step, reason, dropSql(step) ?? undefined);
    } else if (object === "table" && (verb === "create" || isUsedByMigrations)) {
      const relation = await this.markUnsure(step, reason);
      if (relation !== undefined) this.log.caveats.set(relation, reason);
    } else if (verb === "create" && isUsedByMigrations) await this.markUnsure(step, reason);
  }

  /** A conflict that a later statement overrides in turn makes no difference. */
  private async markConflicts(): Promise<void> {
    if (this.conflicts.length === 0) return;
    const final = new Set([...lastDefinitions(this.sources.files.flat()).values()].map(wordingOf));
    for (const { overridden, winner } of this.conflicts.filter(({ winner }) => final.has(wordingOf(winner)))) {
      const [ours, theirs] = [overridden, winner].map(({ statement }) => statement.location.file);
      const reason = `${ours} and ${theirs} define ${winner.head.name?.name} differently, and it is not known which ran last.`;
      await this.markUnsure(overridden, reason, rerunSql(overridden) ?? undefined);
    }
  }

  /** Marks the table, view or function that a statement is about. Returns the id of the table or view. */
  private async markUnsure(step: LoadStep, reason: string, alternative?: string): Promise<number | undefined> {
    const { object, name } = step.head;
    const table = tableOf(step) ?? (object === "function" ? null : name);
    const relation = (table && (await oidOf(this.target.db, table))) ?? undefined;
    const routine = object === "function" ? name?.name : undefined;
    this.log.unsure.push({ reason, location: step.statement.location, relation, routine, alternative });
    return relation;
  }

  private creationsOf({ kind, name, table }: SchemaObject): Creation[] {
    this.creations ??= this.steps.flatMap((outer) =>
      plainSteps(outer).flatMap((step) => createdBy(step).map((object) => ({ object, step, outer }))),
    );
    return this.creations.filter(
      ({ object }) =>
        object.kind === kind && nameKey(object.name) === nameKey(name) && (!table || object.table?.name === table.name),
    );
  }
}
