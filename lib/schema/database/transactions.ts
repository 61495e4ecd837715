import { SQLSTATE } from "../../core/sql/sqlstate";
import type { SqlError } from "../connection";
import { isTransactionAction, type LoadStep, runsCode, type TransactionAction } from "./plan";
import type { SandboxSession } from "./session";

const BLOCK = "hedgerow_block";
/** SQL whose effect ends with the transaction. Releasing a savepoint doesn't end it, so it needs a real commit. */
const TRANSACTION_SCOPED = /\bset\s+(local|constraints)\b|\bset_config\b|\bon\s+commit\b/i;

/** Emulates the SQL's own transactions with savepoints, inside the one transaction that holds the whole load. */
export class Transactions {
  /** The names of the SQL's open savepoints, outermost first. Null outside a transaction block. */
  private savepoints: string[] | null = null;
  private mayRollBack = false;
  private needsCommit = false;
  private readonly routinesSetLocally: boolean;

  constructor(
    private readonly session: SandboxSession,
    steps: readonly LoadStep[],
  ) {
    this.routinesSetLocally = steps.some(
      (step) => definesRoutine(step) && TRANSACTION_SCOPED.test(step.statement.text),
    );
  }

  get isOpen(): boolean {
    return this.savepoints !== null;
  }

  /** Whether a real commit is safe now. It isn't inside a block that the SQL may still roll back. */
  get canCommit(): boolean {
    return !this.isOpen || !this.mayRollBack;
  }

  /** `following` is the rest of the file. */
  async perform(action: TransactionAction, following: readonly LoadStep[]): Promise<SqlError | null> {
    if (action.kind === "begin") {
      if (!this.isOpen) await this.begin(following);
      return null;
    }
    if ("chain" in action) {
      if (!this.isOpen) return null;
      const error = action.kind === "commit" ? await this.commit() : await this.rollBack();
      if (action.chain) await this.begin(following);
      return error;
    }
    // A migration tool wraps each file in a transaction, so its savepoints need no BEGIN.
    if (action.kind === "savepoint" && !this.isOpen) await this.begin(following, true);
    const savepoints = this.savepoints ?? [];
    if (action.kind === "savepoint") {
      await this.session.control(`savepoint hedgerow_${savepoints.push(action.name) - 1}`);
      return null;
    }
    const index = savepoints.lastIndexOf(action.name);
    if (index < 0)
      return { code: SQLSTATE.INVALID_SAVEPOINT_SPECIFICATION, message: `savepoint "${action.name}" does not exist` };
    savepoints.length = action.kind === "release" ? index : index + 1;
    await this.session.control(`${action.kind === "release" ? "release" : "rollback to"} hedgerow_${index}`);
    return null;
  }

  /** Ends the open block. If a deferred constraint fails it is undone, as in Postgres. */
  async commit(): Promise<SqlError | null> {
    const checked = await this.session.run(this.needsCommit ? "set constraints all immediate" : CHECK_DEFERRED);
    if (!checked.ok) {
      await this.rollBack();
      return checked.error;
    }
    this.savepoints = null;
    await (this.needsCommit ? this.session.commit() : this.session.control(`release ${BLOCK}`));
    return null;
  }

  /** Commits the load so far, and reopens the SQL's transaction block if one is open. */
  async commitForReal<T>(beforeNextTransaction?: () => Promise<T>): Promise<T | undefined> {
    const result = await this.session.commit(beforeNextTransaction);
    if (this.isOpen) await this.session.control(`savepoint ${BLOCK}`);
    return result;
  }

  private async begin(following: readonly LoadStep[], hasSavepoint = false): Promise<void> {
    const end = following.findIndex(({ action }) => action.kind === "commit" || action.kind === "rollback");
    const block = end < 0 ? following : following.slice(0, end + 1);
    const undoes = ({ action }: LoadStep): boolean =>
      isTransactionAction(action) && !["begin", "commit"].includes(action.kind);
    this.mayRollBack = hasSavepoint || block.some(undoes);
    this.needsCommit = block.some(
      (step) =>
        (runsCode(step) && this.routinesSetLocally) ||
        (!definesRoutine(step) && TRANSACTION_SCOPED.test(step.statement.text)),
    );
    this.savepoints = [];
    await this.session.control(`savepoint ${BLOCK}`);
  }

  private async rollBack(): Promise<null> {
    this.savepoints = null;
    await this.session.control(`rollback to ${BLOCK}; release ${BLOCK}`);
    return null;
  }
}

function definesRoutine({ head }: LoadStep): boolean {
  return head.object === "function";
}

/** Checks the constraints that a commit would check, and leaves them deferred. */
export const CHECK_DEFERRED = `do $$
declare
  names pg_catalog.text := (
    select pg_catalog.string_agg(pg_catalog.format('%s.%I', connamespace::pg_catalog.regnamespace, conname), ', ')
    from pg_catalog.pg_constraint where condeferred and pg_catalog.has_schema_privilege(connamespace, 'usage'));
begin
  if names is null then return; end if;
  execute pg_catalog.format('set constraints %s immediate', names);
  begin
    execute pg_catalog.format('set constraints %s deferred', names);
  exception when wrong_object_type then
    null;
  end;
end $$`;
