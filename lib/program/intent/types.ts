import type { Command, IntentSource, Location } from "../../core/types";
import type { Oid } from "../../schema/catalog/types";
import type { Expr } from "../ir/types";

/** A condition on a row, in the two forms that judge it: for the solver and for Postgres. */
export interface Condition {
  readonly expr: Expr;
  /**
   * Plain SQL with the extra words expanded, for the search path `public, extensions`, valid on PostgreSQL 15. It
   * names the row by the table's bare name or not at all, so it works in a policy and under `from … as <name>`.
   * A condition on a pair names the rows `old` and `new` instead.
   */
  readonly sql: string;
  /** Whether it uses `old.` or `new.`. */
  readonly onPair: boolean;
}

export interface Rule extends Condition {
  /** As the user wrote it, or would have. */
  readonly text: string;
  readonly source: IntentSource;
  /** Its top-level OR branches, after named roles are expanded. `owner` stays one branch. */
  readonly branches: readonly Condition[];
  readonly location: Location | null;
}

/** A `locked` or `fixed` line. */
export interface Protection {
  readonly kind: "locked" | "fixed";
  readonly columns: readonly number[];
  readonly unless: Condition | null;
  readonly location: Location | null;
}

export interface Ownership {
  readonly source: IntentSource;
  /** The tenant column. Inference gives several where a row names several users. */
  readonly columns: readonly number[];
  readonly identity: "uid" | "jwt" | "setting" | "member" | "parent";
  /** The membership or parent table. */
  readonly through: Oid | null;
  /** What `owner` means here. */
  readonly owner: Condition;
  /** Whether no reader would doubt that each row is one user's or one tenant's. Always true if declared. */
  readonly plain: boolean;
  /** The `tenant` and `identity` lines that would declare it, if it has one column. */
  readonly lines: readonly string[];
}

export interface TableIntent {
  readonly table: Oid;
  readonly ownership: Ownership | null;
  readonly rules: Readonly<Record<Command, Rule>>;
  readonly protections: readonly Protection[];
  readonly visible: readonly { readonly columns: readonly number[]; readonly to: Condition }[];
}

export interface Intent {
  /** Every app table that is not a partition, and each platform table that has a policy or a section. */
  readonly tables: ReadonlyMap<Oid, TableIntent>;
  readonly trusted: {
    readonly functions: ReadonlySet<Oid>;
    readonly views: ReadonlySet<Oid>;
    readonly writes: ReadonlySet<Oid>;
  };
  /** The roles that callers act as. Empty if none could be found. */
  readonly callers: { readonly roles: readonly string[]; readonly source: IntentSource | "platform" };
}
