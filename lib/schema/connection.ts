/** An error that Postgres raised. */
export interface SqlError {
  /** The SQLSTATE. */
  readonly code: string;
  readonly message: string;
  readonly detail?: string;
  readonly hint?: string;
  readonly constraint?: string;
  /** The routines that were running, innermost first, one on each line. */
  readonly context?: string;
  /** 1-based, in code points of the SQL that was sent. */
  readonly position?: number;
}

/** Values are as Postgres prints them. */
export type TextRow = Readonly<Record<string, string | null>>;

export type SqlOutcome =
  | {
      readonly ok: true;
      readonly rows: readonly TextRow[];
      readonly notices: readonly string[];
      /** The last statement's command tag, such as `UPDATE 1`. */
      readonly status: string;
    }
  | { readonly ok: false; readonly error: SqlError };

/**
 * A superuser's connection to the loaded schema, inside a transaction that is never committed. Each method takes a
 * script of any number of statements and returns the rows of the last one. If Postgres crashes, the method throws
 * `SandboxCrash`, so that a crash is never mistaken for "access denied".
 */
export interface Database {
  /** Keeps the script's effects if it succeeds, and none of them if it fails. */
  run(sql: string): Promise<SqlOutcome>;
  /** Always undoes the script's effects, its role and its settings. A custom setting that was unset is NULL again. */
  trial(sql: string): Promise<SqlOutcome>;
  /** As `trial`, but cached. Only for a script whose result depends on no row and no policy. */
  lookUp(sql: string): Promise<SqlOutcome>;
  /** As `run`, but throws on an error. For Hedgerow's own SQL, where an error is a bug. */
  rows(sql: string): Promise<readonly TextRow[]>;
}

export class SandboxCrash extends Error {}
