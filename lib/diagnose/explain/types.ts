/** Why a statement ended as it did. All of it is plain data, and its sentences put code between backticks. */

import type { Command, Location } from "../../core/types";
import type { TextRow } from "../../schema/connection";

export type TruthValue = "TRUE" | "FALSE" | "NULL" | "ERROR";

/** In UTF-16 code units of a clause's text. The end is exclusive. */
export interface ClauseSpan {
  readonly start: number;
  readonly end: number;
}

export interface Fault {
  readonly code: string;
  readonly message: string;
}

/** A clause, or a part of one, as Postgres evaluated it for one row and one caller. */
export interface ClauseResult extends ClauseSpan {
  readonly kind: "and" | "or" | "not" | "case" | "test";
  readonly truth: TruthValue;
  readonly fault: Fault | null;
  /** What a test compared. */
  readonly values: readonly { readonly label: string; readonly value: string | null }[];
  /** Set if the result would differ without row-level security on the tables that the clause reads. */
  readonly unseen: { readonly tables: readonly string[]; readonly truth: TruthValue } | null;
  readonly parts: readonly ClauseResult[];
}

export interface PolicyResult {
  readonly name: string;
  readonly permissive: boolean;
  /** USING also judges a new row, in a policy with no WITH CHECK. */
  readonly keyword: "USING" | "WITH CHECK";
  /** As its author wrote it, where that can be found and still means the same. Otherwise as Postgres prints it. */
  readonly text: string;
  readonly location: Location | null;
  readonly result: ClauseResult;
}

/** One command's policies, asked about one version of a row. */
export interface GateResult {
  readonly command: Command;
  readonly version: "existing" | "new";
  readonly onFailure: "skip" | "error";
  /** What this gate decides, such as "May the new row be stored?" */
  readonly question: string;
  /** Why these policies are asked at all, where they are another command's. */
  readonly because: string | null;
  readonly verdict: "pass" | "fail" | "error";
  readonly policies: readonly PolicyResult[];
}

/**
 * `hidden`: passed over in silence. `refused`: a policy fails the statement. `failed`: a policy raises an error.
 * `dropped`: a trigger or a conflict kept it from being written. `unreached`: an error came first.
 */
export type Fate = "allowed" | "hidden" | "refused" | "failed" | "dropped" | "unreached";

export interface RowAccount {
  readonly before: TextRow | null;
  /** As the policies saw it: after defaults, BEFORE triggers and generated columns. */
  readonly after: TextRow | null;
  readonly fate: Fate;
  readonly sentence: string;
  /** What defaults and triggers did to it. */
  readonly notes: readonly string[];
  readonly gates: readonly GateResult[];
}

/** A check that Postgres makes before it looks at any row. */
export interface Precheck {
  readonly state: "pass" | "fail" | "note";
  readonly sentence: string;
}

export interface TableAccount {
  /** With its schema unless that is `public`. */
  readonly table: string;
  readonly command: Command;
  /** The role whose policies apply: the caller's, or a view owner's. */
  readonly role: string;
  readonly isGuarded: boolean;
  readonly steps: readonly Precheck[];
  readonly unused: readonly { readonly name: string; readonly reason: string; readonly location: Location | null }[];
  readonly columns: readonly string[];
  /** The rows that the statement would reach if this table had no policies. */
  readonly rows: readonly RowAccount[];
  /** How many such rows there are. Only the first are in `rows`. */
  readonly total: number;
  /** False if `rows` are all of the table's, because the statement's conditions could not be applied to it alone. */
  readonly isNarrowed: boolean;
}

/** What the grants and clauses alone say will happen. A null `count` is a success of unknown size. */
export type PredictedOutcome =
  { readonly kind: "error"; readonly code: string } | { readonly kind: "success"; readonly count: number | null };

export type ExplanationCause =
  | "allowed"
  | "unguarded"
  | "no-rows"
  | "hidden"
  | "dropped"
  | "check-failed"
  | "select-policy"
  | "conflict-row"
  | "permission"
  | "recursion"
  | "policy-error"
  | "inside-routine"
  | "other-error"
  | "unexplained";

/** What can be learnt about a statement without running it for good. */
export interface Trace {
  readonly who: string;
  readonly grants: readonly Precheck[];
  /** Sentences about the functions that the statement calls. */
  readonly routines: readonly string[];
  readonly tables: readonly TableAccount[];
  /** Policies that lead back to their own table. Postgres detects it only if no function lies between. */
  readonly cycle: { readonly links: readonly CycleLink[]; readonly isDetected: boolean } | null;
  readonly prediction: PredictedOutcome;
}

export interface CycleLink {
  readonly table: string;
  readonly policy: string;
  readonly reads: string;
  readonly location: Location | null;
}

export interface Explanation extends Trace {
  readonly cause: ExplanationCause;
  /** One plain sentence. */
  readonly summary: string;
}
