import { messages, PGlite, type PGliteOptions, protocol } from "@electric-sql/pglite";
import { parseTar } from "nanotar";
import { SQLSTATE } from "../../core/sql/sqlstate";
import { SandboxCrash, type SqlError, type SqlOutcome, type TextRow } from "../connection";
import { guardMainLoop, type Internals, MAX_STACK_KB, Placeholders, pinClock } from "./internals";
import type { StackLimits } from "./stack";
import { lacksStack, SMALL_STACK, withStackHint } from "./stack";

/** The server's settings, and so the values that RESET restores. */
const SETTINGS = {
  search_path: "public, extensions",
  timezone: "UTC",
  max_stack_depth: `${MAX_STACK_KB}kB`,
  shared_buffers: "32MB",
  // A whole schema is made in one transaction, which holds a lock on each object.
  max_locks_per_transaction: "256",
  min_wal_size: "2MB",
  max_wal_size: "32MB",
  log_min_messages: "panic",
  log_min_error_statement: "panic",
};
const INSTALL_ROOT = "/pglite";

/** One running Postgres. After a crash, every call throws `SandboxCrash`. */
export class Instance {
  readonly placeholders: Placeholders;
  /** Whether the instance holds state that a rollback would not undo, so that it can't serve another schema. */
  isDirty = false;
  private crash: SandboxCrash | null = null;
  private nextRandomByte: (() => number) | undefined;
  private isStackDeep = false;
  private time: number | null = null;
  private readonly module: Internals;

  private constructor(
    readonly pglite: PGlite,
    stack: StackLimits,
  ) {
    this.module = pglite.Module as unknown as Internals;
    this.placeholders = new Placeholders(this.module);
    guardMainLoop(this.module, () => (this.isStackDeep ? stack.deep : stack.safe));
    pinClock(this.module, () => this.time);
  }

  static async start(
    options: Pick<PGliteOptions, "loadDataDir" | "initDbStartParams">,
    stack = SMALL_STACK,
  ): Promise<Instance> {
    const settings = Object.entries(SETTINGS).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
    const startParams = [...PGlite.defaultStartParams, ...settings];
    const instance = new Instance(await PGlite.create({ ...options, startParams }), stack);
    // PGlite starts with `session_authorization` unset, so a rollback would have no value to restore.
    await instance.rows("set session authorization postgres");
    return instance;
  }

  /** Every row written from now on has at least this `xmin`, if its transaction or savepoint has written none yet. */
  get nextTransactionId(): number {
    return Number(this.module._ReadNextFullTransactionId());
  }

  get hasCrashed(): boolean {
    return this.crash !== null;
  }

  script(sql: string): Promise<SqlOutcome> {
    return this.send(sql, () => protocol.serialize.query(wellFormed(sql)));
  }

  /** Runs one statement by the extended protocol, so that Postgres refuses a text that holds a second statement. */
  statement(sql: string): Promise<SqlOutcome> {
    const { parse, bind, execute, sync } = protocol.serialize;
    return this.send(sql, () => concatenate([parse({ text: wellFormed(sql) }), bind(), execute(), sync()]));
  }

  async rows(sql: string): Promise<readonly TextRow[]> {
    return rowsOrThrow(await this.script(sql), sql);
  }

  /** Lets Postgres nest deeper than is safe. If the JavaScript stack runs out first, the work throws `SandboxCrash`. */
  async withDeepStack<T>(work: () => Promise<T>): Promise<T> {
    this.isStackDeep = true;
    try {
      return await work();
    } finally {
      this.isStackDeep = false;
    }
  }

  /** Does `work` again with the deep stack if it failed only for lack of stack. Failed work must leave no trace. */
  async withEnoughStack<T extends { ok: true } | { ok: false; error: SqlError }>(work: () => Promise<T>): Promise<T> {
    const outcome = await work();
    return !outcome.ok && lacksStack(outcome.error) ? this.withDeepStack(work) : outcome;
  }

  /** Does `work` with Postgres's clock at `time`, in milliseconds since 1970. */
  async atTime<T>(time: number, work: () => Promise<T>): Promise<T> {
    this.time = time;
    try {
      return await work();
    } finally {
      this.time = null;
    }
  }

  /** Writes to PGlite's in-memory file system. */
  writeFile(path: string, content: Uint8Array | string): void {
    this.module.FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
    this.module.FS.writeFile(path, content);
  }

  removeFile(path: string): void {
    this.module.FS.unlink(path);
  }

  /** Replaces the bytes that `gen_random_uuid` and its like draw, for as long as the instance lives. */
  setRandomSource(nextByte: () => number): void {
    if (!this.nextRandomByte) {
      this.module.FS.unlink("/dev/urandom");
      this.module.FS.createDevice("/dev", "urandom", () => this.nextRandomByte?.());
    }
    this.nextRandomByte = nextByte;
  }

  /** Adds files to the Postgres installation, and returns their paths. */
  install(files: Readonly<Record<string, Uint8Array | string>>): string[] {
    return Object.entries(files).map(([name, content]) => {
      this.writeFile(`${INSTALL_ROOT}/${name}`, content);
      return `${INSTALL_ROOT}/${name}`;
    });
  }

  installBundle(tar: Uint8Array): string[] {
    const files = parseTar(tar).flatMap(({ type, name, data }) => (type === "file" && data ? [[name, data]] : []));
    return this.install(Object.fromEntries(files));
  }

  /** Marks the instance as crashed, and returns the error that every later call throws. */
  abandon(reason: string, cause?: unknown): SandboxCrash {
    this.isDirty = true;
    this.crash ??= new SandboxCrash(reason, { cause });
    return this.crash;
  }

  private async send(sql: string, encode: () => Uint8Array): Promise<SqlOutcome> {
    if (this.crash) throw this.crash;
    // The protocol would end the text at a NUL, and take the rest for another message.
    if (sql.includes("\0")) return this.script("select E'\\000'");
    let replies: messages.BackendMessage[];
    try {
      replies = await this.pglite.execProtocolStream(encode(), { syncToFs: false, throwOnError: false });
    } catch (cause) {
      throw this.abandon(cause instanceof RangeError ? "Postgres ran out of stack" : "Postgres stopped", cause);
    } finally {
      // Postgres's timers would keep the process alive, and the instance in memory.
      this.module._clear_setitimer();
    }
    if (!replies.some((reply) => reply.name === "readyForQuery")) throw this.abandon("Postgres gave no answer");
    return outcomeOf(replies);
  }
}

/** Hedgerow's own SQL failed. That is a bug, unless the loaded SQL has damaged Postgres itself. */
export class QueryFailed extends Error {}

export function rowsOrThrow(outcome: SqlOutcome, sql: string): readonly TextRow[] {
  if (outcome.ok) return outcome.rows;
  throw new QueryFailed(
    `Internal error: ${outcome.error.message} (${outcome.error.code}) in: ${sql.trim().slice(0, 300)}`,
  );
}

function outcomeOf(replies: readonly messages.BackendMessage[]): SqlOutcome {
  const notices: string[] = [];
  let names: string[] = [];
  let pending: TextRow[] = [];
  let last = { rows: pending, status: "" };
  for (const reply of replies) {
    if (reply instanceof messages.DatabaseError) return { ok: false, error: withStackHint(errorOf(reply)) };
    if (reply instanceof messages.NoticeMessage) notices.push(reply.message ?? "");
    else if (reply instanceof messages.RowDescriptionMessage) names = reply.fields.map((field) => field.name);
    else if (reply instanceof messages.DataRowMessage) {
      pending.push(Object.fromEntries(names.map((name, index) => [name, reply.fields[index] ?? null])));
    } else if (reply instanceof messages.CommandCompleteMessage) {
      last = { rows: pending, status: reply.text };
      pending = [];
    }
  }
  return { ok: true, ...last, notices };
}

function errorOf({ code, message, detail, hint, constraint, where, position }: messages.DatabaseError): SqlError {
  return {
    code: code ?? SQLSTATE.INTERNAL_ERROR,
    message,
    ...(detail && { detail }),
    ...(hint && { hint }),
    ...(constraint && { constraint }),
    ...(where && { context: where }),
    ...(position && { position: Number(position) }),
  };
}

/** The protocol's writer miscounts the bytes of half a surrogate pair. */
function wellFormed(sql: string): string {
  return sql.replace(/\p{Surrogate}/gu, "\ufffd");
}

function concatenate(parts: readonly Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}
