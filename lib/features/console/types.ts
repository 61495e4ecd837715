import type { Caller, ConsoleUser, LogEntry } from "../../core/console-state";
import type { CheckRequest, Platform } from "../../core/types";
import type { Explanation } from "../../diagnose/explain/types";
import type { SqlError } from "../../schema/connection";

/** Everything needed to build a scratch database. A worker that doesn't hold it rebuilds it from this. */
export interface ScratchRequest {
  /** Identifies one console's database. It changes on a reset. */
  readonly id: string;
  readonly schema: CheckRequest;
  readonly log: readonly LogEntry[];
}

export interface NamedCaller extends Caller {
  readonly name: string;
}

export interface ScratchInfo {
  readonly platform: Platform;
  /** The roles that can be acted as. */
  readonly roles: readonly string[];
  /** Nobody signed in: `anon`, or on plain Postgres the app's role with no settings. */
  readonly anon: Caller;
  /** Two users with the claims and settings that this schema reads. */
  readonly users: readonly ConsoleUser[];
  /** `name` is `schema.name`, unquoted. */
  readonly tables: readonly { readonly name: string; readonly sql: string }[];
  /** How many statements of the schema did not load. */
  readonly failures: number;
}

export type TransactionState = "none" | "open" | "failed";

export interface ScratchReply {
  readonly info: ScratchInfo;
  /** To send with the next request. */
  readonly log: readonly LogEntry[];
  readonly transaction: TransactionState;
  /** Sentences about the statements that failed during a rebuild. */
  readonly losses: readonly string[];
}

export interface ResultColumn {
  readonly name: string;
  readonly type: string;
  readonly kind: "number" | "boolean" | "json" | "text";
}

export type Cells = readonly (string | null)[];

export interface ResultSet {
  readonly columns: readonly ResultColumn[];
  /** The first rows, as Postgres prints them. */
  readonly rows: readonly Cells[];
  readonly total: number;
}

export type StatementAnswer = { readonly notices: readonly string[] } & (
  | { readonly ok: true; readonly status: string; readonly set: ResultSet | null }
  | { readonly ok: false; readonly error: SqlError }
);

export interface StatementResult {
  readonly sql: string;
  /** The role that it really ran as, which SET ROLE can change. */
  readonly role: string;
  readonly answer: StatementAnswer;
  readonly explanation: Explanation | null;
}

export interface RunResult {
  /** A run ends at its first error. */
  readonly statements: readonly StatementResult[];
  readonly notRun: number;
}

export interface SampleResult {
  readonly rows: number;
  readonly tables: number;
  readonly skipped: readonly { readonly table: string; readonly reason: string }[];
}
