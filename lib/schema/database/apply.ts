import type { Supervision } from "../../core/progress";
import { SQLSTATE } from "../../core/sql/sqlstate";
import type { Diagnostic } from "../../core/types";
import { must } from "../../core/unreachable";
import { SandboxCrash, type SqlError, type SqlOutcome } from "../connection";
import { variablesIn } from "../input/forms/psql-variables";
import type { AppliedStep } from "./applied-step";
import { editSql } from "./edited-bodies";
import { lookUpNames } from "./failures/names";
import { UNDEFINED } from "./failures/no-op";
import { repeatsWhatExists } from "./failures/repeated";
import type { LoadPlan } from "./load-plan";
import { type SuppliedObject, supplyFor } from "./missing-objects";
import { COPY_FILE, isTransactionAction, type LoadStep, runsCode } from "./plan";
import { assumeApplicationRole } from "./platform/application-role";
import { equivalentSql } from "./platform/provided";
import type { SchemaEdit } from "./reload";
import { Repairer } from "./repairs/repairer";
import { adoptDefaultPath, SETS_DEFAULT_PATH } from "./search-path";
import type { SandboxSession } from "./session";
import { STACK_DEPTH } from "./stack";
import { CHECK_DEFERRED, Transactions } from "./transactions";

/** Thrown when a statement crashes Postgres. The load restarts without that statement. */
export class FatalStep extends Error {
  constructor(
    readonly key: string,
    cause: SandboxCrash,
  ) {
    super(cause.message, { cause });
  }
}

export interface ApplyOptions {
  readonly supervision: Supervision;
  /** The crash message of each statement that crashed an earlier attempt, by step key. */
  readonly fatal: ReadonlyMap<string, string>;
  readonly isSupabase: boolean;
  /** Whether the last appended file is a patch, which `replacePatch` can undo. */
  readonly hasPatch?: boolean;
}

const BEFORE_PATCH = "hedgerow_patch";

/** Each file starts as a new connection would. */
const RESET_SESSION = `set session authorization postgres; reset role; reset all; close all; deallocate all; discard temp;
  select pg_catalog.pg_advisory_unlock_all()`;
/** Errors caused by running the whole load in one transaction: a new enum value, pending triggers, too many locks. */
const NEEDS_EARLIER_COMMIT = [SQLSTATE.UNSAFE_NEW_ENUM_VALUE_USAGE, SQLSTATE.OBJECT_IN_USE, SQLSTATE.OUT_OF_MEMORY];
/** Errors from a statement that commits, or that refuses to run in a transaction. */
const NEEDS_OWN_TRANSACTION = [SQLSTATE.INVALID_TRANSACTION_TERMINATION, SQLSTATE.ACTIVE_SQL_TRANSACTION];
/** A new enum value can't be used until it is committed. */
const ADDS_ENUM_VALUE = /\badd\s+value\b/i;
/** Calls whose effects on the server's files or memory no rollback undoes. */
const OUTLIVES_ROLLBACK = /\b(lo_export|setseed|pg_reload_conf|pg_create_\w+_slot)\b|\bcopy\b[^;]*\bto\s+'|\bload\s+'/i;

/** Errors from a statement that comes before a table, type, function or key that it needs. */
const TOO_EARLY = [...UNDEFINED, SQLSTATE.INVALID_FOREIGN_KEY];
const REFERABLE_OBJECTS = [
  "type",
  "domain",
  "table",
  "view",
  "materialized view",
  "function",
  "sequence",
  "operator",
  "cast",
  "aggregate",
];

/** Applies files to a session statement by statement, and continues after errors. */
export class Applier {
  readonly applied: AppliedStep[] = [];
  readonly warnings: Diagnostic[] = [];
  readonly supplied: SuppliedObject[] = [];
  readonly repairer: Repairer;
  assumesApplicationRole = false;
  /** Steps that wait for an object that doesn't exist yet, in their original order. */
  private waiting: LoadStep[] = [];
  private readonly transactions: Transactions;
  private readonly text: string;
  private readonly total: number;
  private readonly mayDefer: boolean;
  readonly setsDefaultPath: boolean;
  private readonly redefinedRoles = new Set<string>();
  /** The lengths of `applied`, `warnings` and `supplied` before the patch. Null if there is no patch. */
  private beforePatch: readonly number[] | null = null;

  constructor(
    private readonly session: SandboxSession,
    private readonly plan: LoadPlan,
    private options: ApplyOptions,
  ) {
    const steps = [...plan.files, plan.loose, ...plan.appended].flat();
    this.repairer = new Repairer({ db: session, attempt: (step) => this.attemptAndRecord(step) }, plan);
    this.transactions = new Transactions(session, steps);
    this.text = steps.map((step) => step.statement.text).join(";\n");
    this.total = steps.length;
    this.setsDefaultPath = SETS_DEFAULT_PATH.test(this.text);
    this.mayDefer = /\binitially\s+deferred\b/i.test(this.text);
  }

  async applyAll(): Promise<void> {
    if (OUTLIVES_ROLLBACK.test(this.text)) this.session.instance.isDirty = true;
    const { files, appended } = this.plan;
    for (const [index, steps] of files.entries()) {
      if (index > 0 && this.setsDefaultPath) await adoptDefaultPath(this.session);
      await this.applyFile(steps, index === files.length - 1, true);
    }
    await this.repairer.finish();
    this.assumesApplicationRole = !this.options.isSupabase && (await assumeApplicationRole(this.session));
    const patch = this.options.hasPatch ? appended.at(-1) : undefined;
    for (const steps of patch ? appended.slice(0, -1) : appended) await this.applyFile(steps, true, false);
    if (ADDS_ENUM_VALUE.test(this.text)) await this.transactions.commitForReal();
    if (!patch) return;
    await this.session.control(`savepoint ${BEFORE_PATCH}`);
    this.beforePatch = this.records.map(({ length }) => length);
    await this.applyFile(patch, true, false);
  }

  /** Undoes the patch, and applies another. Returns false if it can't be undone, and the session is then unusable. */
  async replacePatch(steps: readonly LoadStep[], supervision: Supervision): Promise<boolean> {
    const { beforePatch } = this;
    if (!beforePatch || !(await this.session.rewind(BEFORE_PATCH))) return false;
    for (const [index, record] of this.records.entries()) record.length = must(beforePatch[index]);
    this.options = { ...this.options, supervision };
    await this.applyFile(steps, true, false);
    return true;
  }

  private get records(): unknown[][] {
    return [this.applied, this.warnings, this.supplied];
  }

  /** Edits the schema after `applyAll`. Returns false if that fails, and the session is then unusable. */
  applyEdit(edit: SchemaEdit, supervision: Supervision): Promise<boolean> {
    return edit.kind === "policies" ? this.append(edit.added, supervision) : this.replaceBodies(edit);
  }

  private async replaceBodies({ edits, steps }: Extract<SchemaEdit, { kind: "bodies" }>): Promise<boolean> {
    // A warning or an error may be about a line that has moved, or about the old body.
    if (this.warnings.length > 0 || this.applied.some(({ step, error }) => error || !steps.has(step))) return false;
    for (const { edit, validate } of edits.map(editSql)) {
      const outcome = await this.session.run(edit);
      if (!outcome.ok || outcome.rows.length !== 1 || !(await this.session.trial(validate)).ok) return false;
    }
    for (const [at, done] of this.applied.entries()) this.applied[at] = { ...done, step: must(steps.get(done.step)) };
    return true;
  }

  private async append(steps: readonly LoadStep[], supervision: Supervision): Promise<boolean> {
    for (const step of steps) {
      const { key, statement } = step;
      supervision.onActivity({ key, stage: "loading", label: labelOf(statement), location: statement.location });
      const transactionId = this.session.instance.nextTransactionId;
      if (!(await this.run(step, statement.text)).ok) return false;
      this.applied.push({ step, transactionId, error: null, named: [] });
    }
    return true;
  }

  /** Appended SQL, such as a fix, is not repaired, because it must run exactly as it stands. */
  private async applyFile(steps: readonly LoadStep[], isLastChance: boolean, isRepairable: boolean): Promise<void> {
    for (const [index, step] of steps.entries()) {
      // Every overload must exist before a policy or a default picks one.
      if (this.waiting.length > 0 && defines(steps[index - 1]) && !defines(step)) await this.retryWaiting();
      const mayWait = step.statement.leeway !== null;
      await this.apply(
        step,
        () => steps.slice(index + 1),
        mayWait,
        isRepairable && !mayWait && step.action.kind === "run",
      );
    }
    await this.retryWaiting();
    for (const step of isLastChance ? this.waiting.splice(0) : []) await this.apply(step, () => [], false);
    const last = steps.at(-1);
    if (last) await this.guarded(last, () => this.endFile(last));
  }

  private async retryWaiting(): Promise<void> {
    for (let before = Number.POSITIVE_INFINITY; this.waiting.length > 0 && this.waiting.length < before; ) {
      before = this.waiting.length;
      for (const step of this.waiting.splice(0)) await this.apply(step, () => [], true);
    }
  }

  private announce({ key, statement }: LoadStep): void {
    const { location } = statement;
    this.options.supervision.onActivity({
      key,
      stage: "loading",
      label: labelOf(statement),
      location,
      done: Math.min(this.applied.length, this.total),
      total: this.total,
    });
  }

  private async guarded<T>(step: LoadStep, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      throw error instanceof SandboxCrash ? new FatalStep(step.key, error) : error;
    }
  }

  private apply(
    step: LoadStep,
    following: () => readonly LoadStep[],
    mayWait: boolean,
    isRepairable = false,
  ): Promise<void> {
    return this.guarded(step, async () => {
      const error = await (isRepairable ? this.repairer.apply(step) : this.attemptAndRecord(step, following));
      if (!error) return;
      const transactionId = this.session.instance.nextTransactionId;
      if (mayWait && TOO_EARLY.includes(error.code)) this.waiting.push(step);
      else if (step.statement.leeway === "optional")
        this.warn(step, `Left out, which makes no proof easier: ${error.message}`);
      else {
        const named = await lookUpNames(this.session, step.statement);
        this.applied.push({
          step,
          transactionId,
          error,
          named,
          isRepeat: await repeatsWhatExists(this.session, step, error),
        });
      }
    });
  }

  private attemptAndRecord(step: LoadStep, following = (): readonly LoadStep[] => []): Promise<SqlError | null> {
    this.announce(step);
    return this.guarded(step, async () => {
      const transactionId = this.session.instance.nextTransactionId;
      const error = await this.attempt(step, following);
      if (!error) this.applied.push({ step, transactionId, error, named: [] });
      return error;
    });
  }

  private async attempt(step: LoadStep, following: () => readonly LoadStep[]): Promise<SqlError | null> {
    const { action, key } = step;
    const fatal = this.options.fatal.get(key);
    if (fatal) return { code: SQLSTATE.INTERNAL_ERROR, message: `This statement could not be run: ${fatal}` };
    if (this.options.supervision.abandoned.has(key)) {
      return {
        code: SQLSTATE.QUERY_CANCELED,
        message: "This statement did not finish, so it was stopped and left out",
      };
    }
    if (isTransactionAction(action)) return this.transactions.perform(action, following());
    if (action.kind === "fail") return action.error;
    if (action.kind === "skip") {
      if (action.warning) this.warn(step, action.warning);
      return null;
    }
    if (step.statement.copyData !== null) this.session.instance.writeFile(COPY_FILE, step.statement.copyData);
    const outcome = await this.runWithRetries(step, action.sql);
    if (step.statement.copyData !== null) this.session.instance.removeFile(COPY_FILE);
    if (!outcome.ok) return explainedVariable(step, outcome.error);
    // Commit now rather than on error 55P04, because a later DO block may swallow that error.
    if (ADDS_ENUM_VALUE.test(action.sql) && !this.transactions.isOpen) await this.transactions.commitForReal();
    return null;
  }

  /** Runs a statement, and retries it if it failed only because of how the sandbox differs from a real server. */
  private async runWithRetries(step: LoadStep, sql: string): Promise<SqlOutcome> {
    const { instance } = this.session;
    const run = (): Promise<SqlOutcome> => this.run(step, sql);
    let outcome = await run();
    const errors = new Set<string>();
    while (!outcome.ok && !errors.has(outcome.error.message) && (await this.supplyMissing(step, outcome.error))) {
      errors.add(outcome.error.message);
      outcome = await run();
    }
    if (outcome.ok) return outcome;
    const { code } = outcome.error;
    if (code === STACK_DEPTH) return instance.withDeepStack(run);
    if (NEEDS_EARLIER_COMMIT.includes(code) && (await this.isCommittable())) {
      await this.transactions.commitForReal();
      return run();
    }
    if (NEEDS_OWN_TRANSACTION.includes(code) && !this.transactions.isOpen && (await this.isCommittable())) {
      return (await this.transactions.commitForReal(() => instance.statement(sql))) ?? outcome;
    }
    const substitute = equivalentSql(step, outcome.error, this.options.isSupabase, this.redefinedRoles);
    return substitute === null ? outcome : this.session.run(substitute);
  }

  private run(step: LoadStep, sql: string): Promise<SqlOutcome> {
    const { instance } = this.session;
    const endsTransaction = !this.transactions.isOpen;
    // Outside a block, SET CONSTRAINTS ends with its own transaction.
    const isKept = !(endsTransaction && /^set\s+constraints\b/i.test(sql));
    return this.session.step(async () => {
      const outcome = await instance.statement(sql);
      const mayHaveDeferred = outcome.ok && this.mayDefer && endsTransaction && runsCode(step);
      return mayHaveDeferred ? instance.script(CHECK_DEFERRED) : outcome;
    }, isKept);
  }

  private async isCommittable(): Promise<boolean> {
    return this.transactions.canCommit && (await this.session.trial("set constraints all immediate")).ok;
  }

  private async supplyMissing(step: LoadStep, error: SqlError): Promise<boolean> {
    const supply = supplyFor(step, error, this.text);
    if (!supply || !(await this.session.run(supply.sql)).ok) return false;
    this.supplied.push(supply);
    if (supply.kind === "role") {
      this.warn(
        step,
        `The SQL never creates the role "${supply.name}". It is taken to be an ordinary role with no other rights.`,
      );
    }
    return true;
  }

  private async endFile(last: LoadStep): Promise<void> {
    if (this.transactions.isOpen) {
      const transactionId = this.session.instance.nextTransactionId;
      const error = await this.transactions.commit();
      if (error)
        this.applied.push({
          step: { ...last, action: { kind: "commit", chain: false } },
          transactionId,
          error,
          named: [],
        });
    }
    await this.session.rows(RESET_SESSION);
    this.session.forgetSettings();
  }

  private warn({ statement }: LoadStep, message: string): void {
    this.warnings.push({ severity: "warning", source: "sql", message, location: statement.location });
  }
}

/** psql fills in `:name` before Postgres sees it, so Postgres's own message says nothing useful. */
function explainedVariable({ statement }: LoadStep, error: SqlError): SqlError {
  const [variable] = error.message === 'syntax error at or near ":"' ? variablesIn(statement) : [];
  if (!variable) return error;
  const { value } = variable.token;
  return {
    ...error,
    hint: `:${value} is a variable of psql with no known value. Put \`\\set ${value} VALUE\` above it in this file.`,
  };
}

function defines(step: LoadStep | undefined): boolean {
  return step?.head.verb === "create" && REFERABLE_OBJECTS.includes(step.head.object ?? "");
}

function labelOf({ text }: LoadStep["statement"]): string {
  return text.slice(0, 80).replace(/\s+/g, " ");
}
