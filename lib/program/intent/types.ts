import type { Command, IntentSource, Location } from "../../core/types";
import type { Oid } from "../../schema/catalog/types";
import type { Expr } from "../ir/types";

/** A condition on a row, as IR for the solver and as SQL for the replay. */
export interface Condition {
  readonly expr: Expr;
  /**
   * Plain SQL with roles and keywords expanded, for the search path `public, extensions`, valid on PostgreSQL 15. It
   * names the row by the table's bare name or not at all, so it works in a policy and under `from … as <name>`.
   * A condition on a pair names the rows `old` and `new` instead.
   */
  readonly sql: string;
  /** Whether the condition is on a pair of rows, by using `old.` or `new.`. */
  readonly onPair: boolean;
}

export interface Rule extends Condition {
  /** The rule in the intent language: as declared, or as it could be declared. */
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
  /** Whether the evidence is strong that each row belongs to one user or one tenant. Always true if declared. */
  readonly plain: boolean;
  /** The `tenant` and `identity` lines that would declare this ownership, if it has one column. */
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
  /** The platform's tables of accounts and secrets, which join `tables` if a caller has a route to them. */
  readonly guarded: ReadonlyMap<Oid, TableIntent>;
  readonly trusted: {
    readonly functions: ReadonlySet<Oid>;
    readonly views: ReadonlySet<Oid>;
    readonly writes: ReadonlySet<Oid>;
  };
  /** The roles that callers act as. Empty if none could be found. */
  readonly callers: {
    readonly roles: readonly string[];
    /** The roles with access that inference left out, as those of jobs, monitoring or administrators. */
    readonly backends?: readonly string[];
    readonly source: IntentSource | "platform";
  };
  /** Whether anyone can make an account, and what says so. */
  readonly signup: { readonly isClosed: boolean; readonly source: "intent" | "config" | "default" };
  /** The owner's answers by key: true where the access is meant. */
  readonly answers: ReadonlyMap<string, boolean>;
}
