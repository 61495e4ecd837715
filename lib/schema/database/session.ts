import { Mutex } from "@electric-sql/pglite";
import type { Database, Outcome, TextRow } from "../connection";
import { type Instance, rowsOf } from "./instance";

/** This savepoint is always open and innermost, so that even a syntax error has somewhere to go back to. */
const STEP = "hedgerow_step";

/** One transaction on an instance, in which each step is kept or undone as a whole. */
export class Session implements Database {
  private readonly mutex = new Mutex();
  private ended = false;
  /** The custom settings that exist between steps, where that is known. */
  private settings: ReadonlySet<number> | null = null;
  private readonly answers = new Map<string, Outcome>();

  private constructor(readonly instance: Instance) {}

  static async begin(instance: Instance): Promise<Session> {
    await instance.rows(`begin; savepoint ${STEP}`);
    return new Session(instance);
  }

  run(sql: string): Promise<Outcome> {
    return this.step(() => this.instance.script(sql), true);
  }

  async trial(sql: string): Promise<Outcome> {
    const { instance } = this;
    const outcome = await this.step(() => instance.script(sql), false);
    // Compiling a long regular expression takes more stack than is safe for code that may recurse for ever.
    const lacksStack = !outcome.ok && outcome.error.message.endsWith("regular expression is too complex");
    return lacksStack ? this.step(() => instance.withDeepStack(() => instance.script(sql)), false) : outcome;
  }

  /** Nothing but policies is added to a schema once it has been loaded. */
  async lookUp(sql: string): Promise<Outcome> {
    const outcome = this.answers.get(sql) ?? (await this.trial(sql));
    this.answers.set(sql, outcome);
    return outcome;
  }

  get isAlive(): boolean {
    return !this.ended && !this.instance.hasCrashed;
  }

  async rows(sql: string): Promise<readonly TextRow[]> {
    return rowsOf(await this.run(sql), sql);
  }

  step(work: () => Promise<Outcome>, keep: boolean): Promise<Outcome> {
    return this.mutex.runExclusive(async () => {
      if (this.ended) throw new Error("Internal error: this schema has been replaced by a later one");
      const { instance } = this;
      this.settings ??= instance.placeholders.list();
      const { settings } = this;
      const outcome = await work();
      const isKept = keep && outcome.ok;
      const closed = await instance.script(isKept ? `release ${STEP}; savepoint ${STEP}` : `rollback to ${STEP}`);
      if (!closed.ok) throw instance.abandon("A script ended the sandbox's transaction");
      if (isKept) this.settings = null;
      else instance.placeholders.forgetAllBut(settings);
      return outcome;
    });
  }

  /** Makes every custom setting unset, as in a new connection. */
  forgetSettings(): void {
    this.instance.placeholders.forgetAllBut(new Set());
    this.settings = null;
  }

  /** Runs a command on savepoints that enclose the steps. */
  async control(sql: string): Promise<void> {
    await this.instance.rows(`release ${STEP}; ${sql}; savepoint ${STEP}`);
  }

  /** Really commits, for SQL that can't work otherwise. The instance then serves no other schema. */
  async commit<T>(beforeNextTransaction?: () => Promise<T>): Promise<T | undefined> {
    this.instance.spent = true;
    this.settings = null;
    const committed = await this.instance.script("commit");
    if (!committed.ok) throw this.instance.abandon(committed.error.message);
    const result = await beforeNextTransaction?.();
    await this.instance.rows(`begin read write; savepoint ${STEP}`);
    return result;
  }

  /** Waits for the running step, and refuses any later one. */
  end(): Promise<void> {
    return this.mutex.runExclusive(async () => {
      this.ended = true;
    });
  }
}
