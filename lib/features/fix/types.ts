/** The request and result of `fix`. They are public: fields may be added, never changed. */
import type { CellResult, CheckRequest, CodeNote, Command, Diagnostic } from "../../core/types";

export interface FixRequest extends CheckRequest {
  /** Ids of findings or problems in the report on the same request. The default is every VULNERABLE and BROKEN finding. */
  readonly findings?: readonly string[];
  /** Without `findings`: also open each lock-out, as far as the intent allows. */
  readonly lockouts?: boolean;
  /** Also verify each repair's fixes one at a time, and list the runners-up. Each costs another check. */
  readonly alternatives?: boolean;
  /** Seconds after which to return what is proved so far. The default is 120, or eight times the check if that is more. */
  readonly budget?: number;
}

export type VerdictAndReason = Pick<CellResult, "verdict" | "reason">;

export interface CellChange {
  readonly table: string;
  readonly command: Command;
  readonly before: VerdictAndReason;
  readonly after: VerdictAndReason;
}

/** A finding's own script, run again on the changed schema. */
export interface Retry {
  readonly finding: string;
  readonly query: string;
  /** Postgres's error, or in words what happened instead. */
  readonly answer: string;
}

/** One object as SQL, for a diff. A side is empty where the object doesn't exist. */
export interface ObjectChange {
  readonly kind: "table" | "view" | "policy" | "trigger" | "function" | "bucket" | "role";
  readonly name: string;
  readonly before: string;
  readonly after: string;
}

export interface Fix {
  readonly status: "proved" | "advice";
  /** For a proved fix: whether it was verified by itself, or only with the rest of the migration. */
  readonly proved: "alone" | "in-migration" | null;
  readonly title: string;
  /** SQL to append to the schema. Null for advice that is only words. */
  readonly sql: string | null;
  /** What stops working, with code between backticks. */
  readonly gives_up: readonly string[];
  /** The access that it adds, in words. */
  readonly opens: readonly string[];
  /** The app's calls that work today and won't afterwards, each with what to change there. Empty for advice. */
  readonly breaks: readonly CodeNote[];
  /** How many of the app's calls work today, and were tried again after the migration. It is 0 for advice. */
  readonly calls_checked: number;
  /** For advice: why it could not be proved. */
  readonly obstacle: string | null;
  /** These three are empty for advice. */
  readonly cells: readonly CellChange[];
  readonly retries: readonly Retry[];
  readonly objects: readonly ObjectChange[];
  /** The finding and the fix in words, to paste into an app builder. */
  readonly prompt: string;
}

/** Findings that are fixed together. */
export interface Repair {
  /** The id of their problem in the report. Null for a lock-out. */
  readonly problem: string | null;
  readonly title: string;
  readonly findings: readonly string[];
  /** Never empty. The first is the one in the migration. */
  readonly fixes: readonly Fix[];
}

export interface FixResult {
  readonly version: 1;
  /** False when the question could not be asked: no table loaded, the intent has an error, or an id is unknown. */
  readonly asked: boolean;
  /** Every proved fix, verified as a whole. Advice is in it only as comments. Empty if there is nothing to fix. */
  readonly migration: string;
  /** Findings that the migration fixes, that got only advice, and lock-outs that were not asked for. */
  readonly counts: { readonly proved: number; readonly advice: number; readonly lockouts_left: number };
  /** Every cell whose verdict the migration changes, judged by the same rules. */
  readonly cells: readonly CellChange[];
  /** The most harmful first. */
  readonly repairs: readonly Repair[];
  /** Whether the time budget kept a remedy from being tried or verified. */
  readonly out_of_time: boolean;
  readonly diagnostics: readonly Diagnostic[];
}
