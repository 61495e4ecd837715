import type { Command, Location } from "../../core/types";

/** What a schema holds, for an editor to complete and explain. Names are unquoted. */
export interface SchemaOutline {
  readonly tables: readonly TableOutline[];
  readonly functions: readonly FunctionOutline[];
  readonly roles: readonly string[];
}

export interface TableOutline {
  readonly schema: string;
  readonly name: string;
  readonly kind: "table" | "view";
  readonly rlsEnabled: boolean;
  readonly columns: readonly ColumnOutline[];
  readonly policies: readonly { readonly name: string; readonly command: string; readonly location: Location | null }[];
  /** What grants and policies let callers do by a statement on the table itself. Null for a view. */
  readonly access: Readonly<Record<Command, readonly AccessSummary[]>> | null;
  /** The views and functions that callers can use and that reach it with their owner's rights. */
  readonly sideDoors: readonly string[];
  readonly location: Location | null;
}

export interface ColumnOutline {
  readonly name: string;
  readonly type: string;
  readonly notNull: boolean;
  readonly references: string | null;
}

export interface FunctionOutline {
  readonly schema: string;
  readonly name: string;
  /** Its parameters in brackets, and what it returns. */
  readonly signature: string;
  readonly securityDefiner: boolean;
}

/** What some callers can do. The words put code between backticks. */
export interface AccessSummary {
  readonly extent: "none" | "some" | "all";
  /** Such as "Signed-in users can read rows where". With `conditions`, any one of them completes it. */
  readonly sentence: string;
  readonly conditions: readonly string[];
  /** Restrictive policies and column grants, each as a sentence. */
  readonly limits: readonly string[];
}
