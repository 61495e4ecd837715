import type { Caller, LogEntry } from "../../core/console-state";

/** Keeps what succeeded. A statement reaches the log once it, or something after it in its run, has committed a write. */
export class Journal {
  /** What rebuilds the database. */
  log: readonly LogEntry[] = [];
  /** The log, with the reads since and the statements of an open transaction. */
  private draft: LogEntry[] = [];
  private run: { caller: Caller; statements: string[] } | null = null;

  startRun({ role, claims, settings }: Caller, isInTransaction: boolean): void {
    if (!isInTransaction) this.draft = [...this.log];
    this.run = { caller: { role, claims, settings }, statements: [] };
    this.draft.push({ kind: "statements", ...this.run });
  }

  record(sql: string): void {
    this.run?.statements.push(sql);
  }

  commit(): void {
    this.log = this.draft.flatMap((entry): LogEntry[] => {
      if (entry.kind !== "statements") return [entry];
      return entry.statements.length > 0 ? [{ ...entry, statements: [...entry.statements] }] : [];
    });
  }

  append(entry: LogEntry): void {
    this.log = [...this.log, entry];
  }
}
