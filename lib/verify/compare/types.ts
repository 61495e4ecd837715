/** The request and result of `diff`. They are public: fields may be added, never changed. */
import type { CheckRequest, Command, Diagnostic, Location, Platform, UnknownReason, Witness } from "../../core/types";

export interface DiffRequest {
  /** Of an intent, only `[@callers]` is read. */
  readonly old: CheckRequest;
  readonly new: CheckRequest;
}

export type Access = "same" | "narrower" | "wider" | "both" | "unknown";

/** `yes` has been replayed, and `no` has been proved. */
export type DiffAnswer = "yes" | "no" | "unknown";

/** One statement that Postgres ran on both schemas. It worked on one, and not on the other. */
export interface DiffExample {
  /** The rows, the caller and the statement, with what the schema that allows it answered. */
  readonly witness: Witness;
  /** What the other schema did, in words. */
  readonly refusal: string;
  /** Whole SQL scripts, which roll back. Each raises an error unless the statement works. */
  readonly reproduction: {
    /** Passes on the schema that allows it. */
    readonly allowed: string;
    /** Raises on the other schema. Null if that one lacks the table. */
    readonly refused: string | null;
  };
}

export interface Change extends DiffExample {
  readonly direction: "wider" | "narrower";
  /** `schema.name`, unquoted. */
  readonly table: string;
  readonly command: Command;
  readonly role: string;
  /** Such as `SELECT on the view public.report`. */
  readonly route: string;
  /** The column that the change is about, or null if it is about whole rows. */
  readonly column: string | null;
  /** One sentence, with names in backticks. */
  readonly title: string;
  /** The policy that lets the example through, in the schema that allows it. */
  readonly policy: string | null;
  /** That policy, or else the view, function or table, in the same schema. */
  readonly location: Location | null;
}

/** Access to other people's existing rows, to a secret or personal column, or to either after a first step. */
export type HarmKind = "rows" | "secret" | "personal" | "escalation";

/** A replayed gain of access that is harmful. */
export interface Harm extends Omit<Change, "direction" | "refusal" | "reproduction"> {
  readonly kind: HarmKind;
  /** What the old schema did, in words. Null for an escalation, which a check of the old schema didn't find. */
  readonly refusal: string | null;
  /** A whole SQL script for the new schema. It raises an error unless the access works, and rolls back. */
  readonly reproduction: string;
}

/** One way in which the new intent or baseline permits more than the old one. */
export interface Loosening {
  readonly source: "intent" | "baseline";
  /** With names in backticks. */
  readonly message: string;
  readonly location: Location | null;
}

export interface CellDiff {
  readonly table: string;
  readonly command: Command;
  readonly access: Access;
  readonly widens: DiffAnswer;
  readonly narrows: DiffAnswer;
  /** Whether any of the access that is gained is harmful. */
  readonly harms: DiffAnswer;
  /** Set where only one schema has the table. */
  readonly table_change: "added" | "dropped" | null;
  /** Set where `widens` or `narrows` is unknown, or a statement that failed to load bears on the cell. */
  readonly reason: Exclude<UnknownReason, "needs-intent"> | null;
  readonly detail: string | null;
}

export interface DiffReport {
  readonly version: 1;
  /** True when tables were compared, and none is wider, both or `incomplete-schema`. */
  readonly ok: boolean;
  readonly platform: Platform;
  /** Cells by `access`. */
  readonly counts: Readonly<Record<Access, number>>;
  /** Empty when the question could not be asked. */
  readonly results: readonly CellDiff[];
  /** What widens comes first. */
  readonly changes: readonly Change[];
  /** The harmful gains, with one example for each cell. The worst come first. */
  readonly harms: readonly Harm[];
  /** Where the new intent permits more than the old one. It changes no other field. */
  readonly loosened: readonly Loosening[];
  readonly diagnostics: { readonly old: readonly Diagnostic[]; readonly new: readonly Diagnostic[] };
  /** What every proof here takes for granted. */
  readonly assumptions: readonly string[];
}
