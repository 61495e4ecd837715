import type { Column, Oid, Relation } from "../../schema/catalog/types";
import type { Term } from "../../smt/types";

/** What a function symbol stands for. The solver ignores this; the replay needs it to turn a model into values. */
export type Meaning =
  | { readonly kind: "column"; readonly relation: Relation; readonly index: number; readonly isNull: boolean }
  /** A value that the caller sends. */
  | { readonly kind: "input"; readonly name: string; readonly type: Oid; readonly column: Column | null }
  /** Part of the session, with the SQL that reads it. */
  | { readonly kind: "session"; readonly sql: string; readonly isNull: boolean }
  | { readonly kind: "element"; readonly part: "container" | "value" | "null" }
  | Computed;

/** A function that Postgres can evaluate. */
export interface Computed {
  readonly kind: "computed";
  /** Its SQL, given that of its arguments. */
  readonly render: (args: readonly string[]) => string;
  readonly argTypes: readonly Oid[];
  readonly type: Oid;
  /** Whether every server gives the same answer, so that PGlite's answer may enter a proof. */
  readonly immutable: boolean;
  /** Set for a view into the first argument. The replay chooses the result, then builds the argument around it. */
  readonly view?: "json-get" | "json-has" | "json-text" | "part" | "has-part" | "subscript" | "parse";
  /** For a function that prints: the one argument that gives this text, or null if none does. */
  readonly preimage?: (text: string) => Term | null;
}
