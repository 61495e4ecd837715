import { Mutex, messages, protocol } from "@electric-sql/pglite";
import { SQLSTATE } from "../../core/sql/sqlstate";
import type { Database, SqlError, SqlOutcome, TextRow } from "../../schema/connection";
import { type Instance, rowsOrThrow } from "../../schema/database/instance";
import { SandboxSession } from "../../schema/database/session";
import { withStackHint } from "../../schema/database/stack";
import type { Cells, ResultColumn, StatementAnswer, TransactionState } from "./types";

/** The rest of a result is counted and not fetched. */
const MAX_RESULT_ROWS = 200;
const LONGEST_VALUE = 10_000;
const PORTAL = "hedgerow_result";
const TRANSACTION_STATES: Readonly<Record<string, TransactionState>> = { I: "none", T: "open", E: "failed" };

type Reply = messages.BackendMessage;
export type Describe = (type: number) => Omit<ResultColumn, "name">;

/**
 * An ordinary connection to a loaded schema. Unlike the analysis's session it really commits, so that transactions,
 * SET LOCAL, deferred constraints and `now()` behave as they do anywhere.
 */
export class ConsoleConnection implements Database {
  transaction: TransactionState = "none";
  private readonly mutex = new Mutex();

  private constructor(readonly instance: Instance) {}

  /** Commits the loaded schema and takes over its instance, which can then load no other schema. */
  static async takeOver(db: Database): Promise<ConsoleConnection> {
    if (!(db instanceof SandboxSession)) throw new Error("Internal error: the console needs a sandbox's own session");
    await db.commit();
    await db.instance.rows("commit");
    await db.end();
    return new ConsoleConnection(db.instance);
  }

  run(sql: string): Promise<SqlOutcome> {
    return this.instance.withEnoughStack(() => this.step(sql, true));
  }

  trial(sql: string): Promise<SqlOutcome> {
    return this.instance.withEnoughStack(() => this.step(sql, false));
  }

  lookUp(sql: string): Promise<SqlOutcome> {
    return this.trial(sql);
  }

  async rows(sql: string): Promise<readonly TextRow[]> {
    return rowsOrThrow(await this.run(sql), sql);
  }

  /** One statement of the user's, with nothing around it. */
  execute(sql: string, describe: Describe): Promise<StatementAnswer> {
    const once = (): Promise<StatementAnswer> => this.executeOnce(sql, describe);
    // A failure aborts the user's own transaction, so a statement in one can't be tried again.
    return this.transaction === "none" ? this.instance.withEnoughStack(once) : once();
  }

  private async executeOnce(sql: string, describe: Describe): Promise<StatementAnswer> {
    const { serialize } = protocol;
    const text = sql.replace(/\p{Surrogate}/gu, "\ufffd");
    const described = await this.send(serialize.parse({ text }), serialize.describe({ type: "S" }));
    const fields = find(described, messages.RowDescriptionMessage)?.fields;
    const replies = find(described, messages.DatabaseError)
      ? described
      : await this.send(
          serialize.parse({ text }),
          ...(fields
            ? [
                serialize.bind({ portal: PORTAL }),
                serialize.execute({ portal: PORTAL, rows: MAX_RESULT_ROWS }),
                serialize.parse({ text: `move all in ${PORTAL}` }),
                serialize.bind(),
                serialize.execute(),
                serialize.close({ type: "P", name: PORTAL }),
              ]
            : [serialize.bind(), serialize.execute()]),
        );

    const notices = all(replies, messages.NoticeMessage).map(({ severity, message }) => `${severity}: ${message}`);
    const error = find(replies, messages.DatabaseError);
    if (error) return { ok: false, error: withStackHint(errorOf(error)), notices };
    const tags = all(replies, messages.CommandCompleteMessage).map((reply) => reply.text);
    if (!fields) return { ok: true, status: tags[0] ?? "", set: null, notices };
    const rows = all(replies, messages.DataRowMessage).map((row): Cells => row.fields.map(shortened));
    const total = rows.length + Number(tags.at(-1)?.replace("MOVE ", ""));
    const columns = fields.map(({ name, dataTypeID }) => ({ name, ...describe(dataTypeID) }));
    // A portal that is closed before its last row gives no command tag.
    const status = tags.length > 1 ? (tags[0] ?? "") : `${cutShortVerb(sql)} ${total}`;
    return { ok: true, status, set: { columns, rows, total }, notices };
  }

  private step(sql: string, keep: boolean): Promise<SqlOutcome> {
    return this.mutex.runExclusive(async () => {
      const { instance } = this;
      const isNested = this.transaction !== "none";
      const opened = await instance.script(isNested ? "savepoint hedgerow_step" : "begin");
      if (!opened.ok) return opened;
      const settings = instance.placeholders.list();
      const outcome = await instance.script(sql);
      if (keep && outcome.ok) {
        const kept = await instance.script(isNested ? "release hedgerow_step" : "commit");
        return kept.ok ? outcome : kept;
      }
      await instance.rows(isNested ? "rollback to hedgerow_step; release hedgerow_step" : "rollback");
      instance.placeholders.forgetAllBut(settings);
      return outcome;
    });
  }

  /** Sends raw protocol messages. `Instance` keys rows by column name, which loses types and duplicate names. */
  private async send(...parts: readonly Uint8Array[]): Promise<Reply[]> {
    const { instance } = this;
    const bytes = await new Blob([...parts, protocol.serialize.sync()].map((part) => part.slice())).arrayBuffer();
    const replies = await instance.pglite
      .execProtocolStream(new Uint8Array(bytes), { syncToFs: false, throwOnError: false })
      .catch((cause: unknown) => Promise.reject(instance.abandon("Postgres stopped", cause)));
    const ready = all(replies, messages.ReadyForQueryMessage).at(-1);
    if (!ready) throw instance.abandon("Postgres gave no answer");
    this.transaction = TRANSACTION_STATES[ready.status] ?? "none";
    // Any call through the instance clears the timers that would keep a process alive.
    await instance.script("");
    return replies;
  }
}

function all<Kind extends Reply>(replies: readonly Reply[], kind: new (...args: never[]) => Kind): Kind[] {
  return replies.filter((reply): reply is Kind => reply instanceof kind);
}

function find<Kind extends Reply>(replies: readonly Reply[], kind: new (...args: never[]) => Kind): Kind | undefined {
  return all(replies, kind)[0];
}

function shortened(value: string | null): string | null {
  if (value === null || value.length <= LONGEST_VALUE) return value;
  return `${value.slice(0, LONGEST_VALUE)}… (${value.length - LONGEST_VALUE} more characters)`;
}

function cutShortVerb(sql: string): string {
  const verb = /^(insert|update|delete|merge)\b/i.exec(sql)?.[1]?.toUpperCase() ?? "SELECT";
  return verb === "INSERT" ? "INSERT 0" : verb;
}

function errorOf({
  code = SQLSTATE.INTERNAL_ERROR,
  message,
  detail,
  hint,
  constraint,
  where,
  position,
}: messages.DatabaseError): SqlError {
  return { code, message, detail, hint, constraint, context: where, position: position ? Number(position) : undefined };
}
