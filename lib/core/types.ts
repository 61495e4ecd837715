/** The report: with the request, the public contract of `check`. Fields may be added, never changed. */

import type { Platform } from "./request";

export type { CheckRequest, Platform, SourceFile } from "./request";

export type Command = "select" | "insert" | "update" | "delete";
export const COMMANDS: readonly Command[] = ["select", "insert", "update", "delete"];

export type Verdict = "VULNERABLE" | "BROKEN" | "UNKNOWN" | "ISOLATED";
export type UnknownReason = "needs-intent" | "unsupported" | "budget" | "unconfirmed" | "incomplete-schema";
export type Severity = "critical" | "high" | "medium" | "low" | "info";
export const SEVERITIES: readonly Severity[] = ["critical", "high", "medium", "low", "info"];
export type IntentSource = "declared" | "inferred";

/** Lines and columns start at 1. Columns count UTF-16 code units, as editors do. The end is exclusive. */
export interface Location {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  readonly end_line?: number;
  readonly end_column?: number;
}

export interface Diagnostic {
  readonly severity: "error" | "warning" | "info";
  /** Which input it is about. */
  readonly source: "sql" | "intent" | "analysis" | "app";
  readonly message: string;
  readonly location: Location | null;
}

export interface Proof {
  /** A description of each route to the rows that was proved closed. */
  readonly routes: readonly string[];
  /** What this proof takes for granted, beyond the report's `assumptions`. */
  readonly assumptions: readonly string[];
  /** One script in which every `(check-sat)` answers `unsat`. Present when the request asks for it. */
  readonly smtlib?: string;
}

export interface CellResult {
  /** `schema.name`, unquoted. */
  readonly table: string;
  readonly command: Command;
  readonly verdict: Verdict;
  /** The rule that was judged, in the intent language. */
  readonly intent: string;
  readonly intent_source: IntentSource;
  readonly reason: UnknownReason | null;
  /** For UNKNOWN: a description of what prevented a verdict. */
  readonly detail: string | null;
  /**
   * For UNKNOWN: all that stands between the cell and a proof. Each is a function's signature, a failed statement's
   * `file:line`, a step such as `public.notes update`, or the id of a question.
   */
  readonly unless?: readonly string[];
  /** For ISOLATED. */
  readonly proof: Proof | null;
  /** What an inferred rule takes as meant beyond the owner's own access, in words. */
  readonly assumed?: string | null;
  /** Who was found or assumed to have access. With an UNKNOWN verdict, there may be others. */
  readonly access?: readonly CellAccess[];
}

export interface CellAccess {
  readonly who: "visitor" | "user" | "party" | "owner" | "privileged";
  readonly rows: "all" | "some" | "published" | "own";
  readonly status: "proved" | "assumed" | "question" | "problem";
}

/** Column values as Postgres prints them. */
export type WitnessRow = Readonly<Record<string, string | null>>;

/** A value that a step sends. */
export interface WitnessValue {
  /** An `expression` is any other SQL, such as a time relative to `now()`, or `default`. */
  readonly kind: "string" | "number" | "boolean" | "null" | "expression";
  /** A string's contents, without quotes. For the other kinds, the SQL. */
  readonly text: string;
}

export interface WitnessColumn extends WitnessValue {
  readonly column: string;
}

export interface WitnessArgument extends WitnessValue {
  /** The SQL name of the type that it is cast to. */
  readonly cast?: string;
  readonly variadic?: boolean;
}

/** A table, view or function. Names are unquoted. */
interface ActionTarget {
  readonly schema: string;
  readonly name: string;
}

interface WriteAction extends ActionTarget {
  readonly returning?: readonly string[];
  /** Whether the platform runs it for the caller, with its own rights and no token, as for a sign-up. */
  readonly by_platform?: boolean;
}

/** What a step does, as data. `where` lists the columns that must equal a value. More kinds may be added. */
export type WitnessAction =
  | (ActionTarget & {
      readonly kind: "select";
      /** Null for `*`. */
      readonly columns: readonly string[] | null;
      readonly where: readonly WitnessColumn[];
    })
  | (WriteAction & {
      readonly kind: "insert";
      readonly columns: readonly string[];
      /** A column that a row leaves out takes its default. */
      readonly rows: readonly (readonly WitnessColumn[])[];
      /** OVERRIDING SYSTEM VALUE. */
      readonly overrides_identity?: boolean;
      /** ON CONFLICT DO NOTHING. */
      readonly skips_conflicts?: boolean;
    })
  | (WriteAction & {
      readonly kind: "update";
      readonly set: readonly WitnessColumn[];
      readonly where: readonly WitnessColumn[];
    })
  | (WriteAction & { readonly kind: "delete"; readonly where: readonly WitnessColumn[] })
  | (ActionTarget & {
      readonly kind: "call";
      /** `select f()`, `select * from f()` or `call f()`. */
      readonly form: "scalar" | "table" | "procedure";
      readonly args: readonly WitnessArgument[];
      /** For a computed field: the table or view on whose rows it is called, in place of `args`. */
      readonly rows_of?: ActionTarget;
      /** A filter on the rows of the result. */
      readonly where?: readonly WitnessColumn[];
    })
  /** A request for a file in a public bucket. */
  | { readonly kind: "download"; readonly bucket: string; readonly path: string };

export interface WitnessStep {
  /** What the caller does, in words. */
  readonly description: string;
  readonly query: string;
  /** The same as `query`, as data. Reports from earlier releases lack it. */
  readonly action?: WitnessAction;
  /** Set if another user takes the step, and not the one in the witness's `session`. */
  readonly session?: Witness["session"];
  /** Set if the caller then refreshes their session, and takes the later steps with the new token's claims. */
  readonly refreshes_token?: boolean;
  /** Set if the server then refreshes the materialized views that the rule reads. */
  readonly refreshes_views?: boolean;
}

export interface Witness {
  /** `role`, and where they matter `claims` and `settings`. */
  readonly session: {
    readonly role: string;
    readonly claims?: Readonly<Record<string, unknown>>;
    readonly settings?: Readonly<Record<string, string>>;
  };
  /** The row that was reached, or for an insert the row that was stored. */
  readonly row: WitnessRow;
  /** The statement that reaches the row: the last of `steps`. */
  readonly query: string;
  /** What happened, in words. */
  readonly effect: string;
  /** When the attack works, such as `is_public is true`. Null if it needs nothing of the data. */
  readonly precondition: string | null;
  /** The rows that the database held before the attack. `target` marks the one that was reached. */
  readonly seed: readonly { readonly table: string; readonly row: WitnessRow; readonly target: boolean }[];
  readonly steps: readonly WitnessStep[];
  /** What Postgres answered: a command tag such as `UPDATE 1`, with the rows read or as they were left. */
  readonly returned: { readonly status: string; readonly rows: readonly WitnessRow[] };
  /** Readable names for the ids above, such as `attacker` and `victim`, keyed by the id. */
  readonly people: Readonly<Record<string, string>>;
}

/** Intent text for "yes, that is meant" and for "no". `withAnswer` merges either into an intent file. */
export interface Answers {
  readonly yes: string;
  readonly no: string;
}

export interface Finding {
  /** Unique in its report, and the same across runs and unrelated edits. Every finding of a report has one. */
  readonly id?: string;
  readonly rule: string;
  /** UNKNOWN marks a question for the app's owner. INFO marks a notice, which changes no cell. */
  readonly verdict: "VULNERABLE" | "BROKEN" | "UNKNOWN" | "INFO";
  readonly severity: Severity;
  readonly table: string | null;
  readonly command: Command | null;
  readonly role: string | null;
  readonly title: string;
  readonly detail: string;
  /** For a problem: why the schema allows it, in words for someone who can't read SQL. Names are between backticks. */
  readonly why?: string;
  readonly policy: string | null;
  readonly policy_expr: string | null;
  readonly intent_source: IntentSource | null;
  readonly location: Location | null;
  /** The line of the intent that it breaks, if that is declared. */
  readonly intent_location?: Location | null;
  /** The secret or personal columns that it exposes, or the columns that it sets and shouldn't. */
  readonly columns?: readonly string[];
  readonly witness: Witness | null;
  /** A whole SQL script that seeds its rows, attacks, raises an error unless the attack worked, and rolls back. */
  readonly reproduction: string | null;
  /** SQL to append to the schema. */
  readonly fix: string | null;
  /** For a question: the answers for this cell alone. */
  readonly answers?: Answers;
  /** For a problem or a question: the access that it shows. */
  readonly access?: FindingAccess;
}

/** A finding's access, in terms that survive moved lines and renamed policies. A baseline is keyed by it. */
export interface FindingAccess {
  /** A related user needs a row, a claim or a setting of their own: they are a member or an admin, for example. */
  readonly who: "visitor" | "any user" | "related user";
  /** The caller reaches rows, hands a row to someone else or sets protected columns, or the command always fails. */
  readonly effect: "rows" | "forgery" | "columns" | "fails";
  /** The first step, such as `call public.report`. Null for a plain statement on the table. */
  readonly through: string | null;
  /** For a plain statement: the admitting policy's condition, as an OR of ANDs. Null if there is none. */
  readonly where: readonly (readonly string[])[] | null;
  /** The secret and personal columns that a read reveals, or the protected columns that a write sets. */
  readonly columns: readonly string[];
  /** Whether the table's rows belong to users or tenants. */
  readonly is_owned: boolean;
}

/** A finding as a report holds it. */
export type ReportedFinding = Finding & Required<Pick<Finding, "id" | "intent_location">>;

/** Findings that have one cause. Its title, detail and consequences put code between backticks. */
export interface Problem {
  /** The same across runs and unrelated edits. */
  readonly id: string;
  readonly title: string;
  readonly detail: string;
  readonly severity: Severity;
  /** Indexes into the report's `findings`. The first is the one to show. */
  readonly findings: readonly number[];
  /** Everything that the cause lets callers do, if that is more than the title says. */
  readonly consequences: readonly string[];
  /** Where the app's code uses the same access. Empty if no call does, and absent if no app code was given. */
  readonly uses?: readonly CodeNote[];
}

/** UNKNOWN findings that one answer settles. */
export interface Question extends Problem {
  readonly answers: Answers;
}

/** A finding that a baseline doesn't cover. */
export interface Unaccepted {
  /** The finding's id. */
  readonly finding: string;
  /** `worse` if the baseline accepts some narrower access to the same table and command. */
  readonly status: "new" | "worse";
  /** For `worse`: how it exceeds what was accepted. */
  readonly detail: string | null;
  /** True for a problem, and for a question about reading others' rows or sensitive columns. */
  readonly fails: boolean;
}

/** How a report compares with a baseline of accepted findings. */
export interface BaselineResult {
  readonly file: string;
  readonly accepted: readonly { readonly finding: string; readonly reason: string }[];
  readonly unaccepted: readonly Unaccepted[];
  /** The cells that have neither a proof nor a finding, and that the baseline doesn't list. */
  readonly unknown: readonly Pick<CellResult, "table" | "command">[];
  /** The baseline's entries that no longer apply, in words. */
  readonly stale: readonly string[];
}

/** A place in the app's code, and a sentence about it. */
export interface CodeNote {
  readonly location: Location;
  readonly detail: string;
}

/** One of the app's supabase-js calls. A call that may name several tables has one result for each. */
export interface CallResult {
  readonly location: Location;
  readonly kind: "table" | "rpc" | "storage";
  /** `schema.name`, unquoted, or for storage the bucket. */
  readonly name: string;
  /** For storage, the command on `storage.objects`. An upsert is an insert. Null for a function. */
  readonly command: Command | null;
  /** The supabase-js method, such as `upsert` or `createSignedUrl`. */
  readonly method: string;
  /** `service` holds the service key. `server` is any other client in server code. */
  readonly client: "browser" | "server" | "service";
  /** `works`: replayed for a caller who could make it. `refused`: proved to fail, or to touch no row, for every caller. */
  readonly status: "works" | "refused" | "unknown";
  /** Why it is refused or unknown, or what a working call fails to return. */
  readonly detail: string | null;
}

/** Access that is taken as meant with no question. `answers.no` disputes all of it. */
export interface Assumption extends Question {
  /** The same for one table at a time. */
  readonly tables: readonly { readonly table: string; readonly text: string; readonly answers: Answers }[];
}

/** A question or an assumption that the intent has an answer to. */
export interface AnsweredQuestion extends Question {
  readonly answer: "yes" | "no";
}

export interface Report {
  /** Present if the check was held to a baseline. It changes no other field. */
  readonly baseline?: BaselineResult;
  readonly version: 1;
  /** True when tables were analysed, no cell is VULNERABLE, BROKEN or `incomplete-schema`, and the intent is valid. */
  readonly ok: boolean;
  readonly platform: Platform;
  readonly tables_analyzed: number;
  readonly policies_analyzed: number;
  /** Cells by verdict. `info` counts notices. */
  readonly counts: {
    readonly vulnerable: number;
    readonly isolated: number;
    readonly unknown: number;
    readonly broken: number;
    readonly info: number;
  };
  /** Empty if nothing could be checked: no table loaded, or the intent has an error. */
  readonly results: readonly CellResult[];
  /** The most harmful first. */
  readonly findings: readonly ReportedFinding[];
  /** The VULNERABLE and BROKEN findings by cause, with the UNKNOWN ones of the same cause. The most harmful first. */
  readonly problems: readonly Problem[];
  /** The other UNKNOWN findings by cause, the most harmful first. */
  readonly questions: readonly Question[];
  /** The app's calls, in the order of its files. Present if the request had `sources`. */
  readonly calls?: readonly CallResult[];
  /** The calls whose table, function or bucket could not be worked out. Present with `calls`. */
  readonly unread_calls?: readonly CodeNote[];
  /** What the inferred rules take as meant. */
  readonly assumed?: readonly Assumption[];
  readonly answered?: readonly AnsweredQuestion[];
  readonly diagnostics: readonly Diagnostic[];
  /** What every proof in this report takes for granted. */
  readonly assumptions: readonly string[];
}
