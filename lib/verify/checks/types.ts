import type { Supervision } from "../../core/progress";
import type { Command, Witness } from "../../core/types";
import type { AppCode } from "../../program/calls/types";
import type { Intent, Protection, TableIntent } from "../../program/intent/types";
import type { Policy, Relation, Routine } from "../../schema/catalog/types";
import type { Database } from "../../schema/connection";
import type { AnalyzedSchema, SoftKind } from "../encode/context";
import type { EntryPoint } from "../routes/entry-points";
import type { Routes } from "../routes/routes";
import type { SymbolicStep } from "../routes/step";
import type { UnknownCause } from "../solve";
import type { AttackPath, ProofAssumption } from "./proof";

/** All that the checks of one request share. */
export interface Analysis {
  readonly schema: AnalyzedSchema;
  readonly intent: Intent;
  readonly routes: Routes;
  /** Whether the SQL has no roles, so that the only caller is one that the loader made up. */
  readonly assumesApplicationRole?: boolean;
  /** The app's code, if it was given. It is evidence of what is meant, and never closes a route. */
  readonly app: AppCode | null;
  readonly db: Database;
  readonly supervision: Supervision;
  /** Words a task for the progress display. */
  readonly labelOf: (task: VerifierTask) => string;
  /** How many cells are done. */
  readonly progress: { done: number; readonly total: number };
  /** Whether to keep the SMT-LIB text of proofs. */
  readonly smtlib: boolean;
  /** Whether a statement that failed to load might have made an object that the catalog lacks. */
  readonly isPartial?: boolean;
  /** Answers that several cells need. */
  readonly memo: Map<string, unknown>;
}

/** Work that is announced before it starts. */
export type VerifierTask =
  | { readonly kind: "check" | "compare" | "lockout"; readonly cell: Cell }
  | { readonly kind: "call"; readonly name: string }
  | { readonly kind: "replay"; readonly path: AttackPath };

export interface Cell {
  readonly table: Relation;
  readonly command: Command;
  readonly intent: TableIntent;
}

/** Which part of a cell's rule an attack breaks. */
export type Violation =
  /** It reads, changes or removes a row that the rule denies. For a rule on `old.` and `new.`, the pair is denied. */
  | { readonly kind: "row" }
  /** It stores a row that the rule denies, by an insert or an update. */
  | { readonly kind: "stored" }
  | { readonly kind: "protected"; readonly protection: Protection; readonly column: number };

/** An attack that Postgres has confirmed. */
export interface Counterexample {
  readonly cell: Cell;
  readonly role: string;
  readonly violation: Violation;
  /** The step that reaches the row. */
  readonly entry: EntryPoint;
  /** The steps before it, in order. The witness's steps start with them. */
  readonly setup: readonly EntryPoint[];
  /** For an escalation: the step of `setup` that gains the access, and the table in which it does. */
  readonly escalation: {
    readonly entry: EntryPoint;
    readonly position: number;
    readonly table: Relation | null;
    readonly policy: Policy | null;
    /** The columns that the step names. */
    readonly columns: readonly string[];
    /** The policies' test for the privilege that it gains. Null if it gains a tie to some rows. */
    readonly privilege: { readonly sql: string; readonly isPowerful: boolean } | null;
    /** Set for a sign-up that gains it whatever metadata the caller sends. */
    readonly needsNoInput?: true | undefined;
  } | null;
  /** What made the write: the step itself, a trigger that it fired, or a foreign key's action. */
  readonly cause: "statement" | "trigger" | "cascade";
  /** The innermost function that made the write, which for a trigger is its function. */
  readonly routine: number | null;
  /** The permissive policy that let a direct statement through. */
  readonly policy: Policy | null;
  readonly flow: ReadFlow | null;
  /** For a read other than a plain SELECT: the hidden columns that reach the caller. Empty if they are not known. */
  readonly leakedColumns: readonly string[];
  /** The branch of that policy's condition that did, if one branch was asked about. */
  readonly clause: string | null;
  /** The columns that it exposes or sets, where only some columns were asked about. */
  readonly columns: readonly number[];
  /** For a write by a function or a trigger: whether the caller chose a value that it stored. */
  readonly storesInput: boolean;
  /** The tables in which it needs a row that names the caller, and those in which it needs some row to be missing. */
  readonly needs: {
    readonly ownRows: readonly Relation[];
    readonly missingRows: readonly Relation[];
    /** The stored columns whose values it relies on. */
    readonly columns: readonly { readonly table: Relation; readonly index: number }[];
  };
  /** What the attack couldn't do without: `stranger` here means that the attacker has some tie to the data. */
  readonly relaxed: ReadonlySet<SoftKind>;
  /** The values of the session that the caller chose and the attack rests on, as SQL. */
  readonly chosenClaims: readonly string[];
  /** Whether it takes a statement that Supabase's REST layer wouldn't send. */
  readonly isBeyondRest: boolean;
  /** Its `effect` and its steps' descriptions are left to the wording. */
  readonly witness: Witness;
  readonly reproduction: string;
}

/** The answer to one query. */
export type CheckOutcome =
  | { readonly kind: "proved"; readonly smtlib: string | null; readonly assumptions: readonly ProofAssumption[] }
  | { readonly kind: "violated"; readonly counterexample: Counterexample }
  /** No attack meets the required soft constraints, though there may be others. It is no proof of the rule. */
  | { readonly kind: "ruled-out" }
  | { readonly kind: "open"; readonly cause: OpenCause };

/** Why a route of a cell was neither closed nor attacked. */
export type OpenCause =
  | Exclude<UnknownCause, { kind: "ruled-out" }>
  /** The supervisor gave up on the whole cell, or on a replay. */
  | { readonly kind: "cell-timeout" | "replay-timeout" }
  /** An escalation on a parent table may cascade to this one. Such an attack is never replayed. */
  | { readonly kind: "escalated-cascade"; readonly table: Relation; readonly command: Command }
  | { readonly kind: "internal-error"; readonly table: Relation; readonly command: Command; readonly message: string };

/** How a read reaches the caller, where that is not in the result of one step. */
export type ReadFlow =
  | { readonly kind: "error" }
  /** Another user calls `routine`, which refreshes a materialized view in their session. */
  | { readonly kind: "refresh"; readonly routine: Routine }
  /** The counterexample's `entry` stores a copy in `into`, and `followUps` are the steps after it. */
  | {
      readonly kind: "copy";
      readonly into: Relation;
      readonly isByOtherUser: boolean;
      readonly followUps: readonly FollowUp<EntryPoint>[];
    };

/** A step after the one that makes a copy. All but `relay` give the caller the copy. */
export type FollowUp<Step = SymbolicStep> =
  /** A write that changes or copies the copy. */
  | { readonly kind: "relay"; readonly step: Step; readonly isByOtherUser: boolean }
  /** A view or a function that shows it. */
  | { readonly kind: "read"; readonly step: Step }
  /** A SELECT on the table, joining a Realtime topic, or asking the platform for one's own account. */
  | { readonly kind: "select" | "topic" | "account"; readonly table: Relation };

/** The work on one cell. It pauses before anything but a caller's own statement, so that all cells' direct routes can come first. */
export type CellCheck = AsyncGenerator<void, void>;
