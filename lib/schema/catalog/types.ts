import type { Command, Location } from "../../core/types";

export type Oid = number;
/** The text of a `pg_node_tree`: an expression or query with every name, operator and cast resolved. */
export type NodeTree = string;
/** Role names. PUBLIC is `public`, which no role may be called. */
export type Grantees = readonly string[];
/** `system`: Postgres or an extension. `platform`: our Supabase profile, unchanged. `app`: made or replaced by the SQL. */
export type Origin = "system" | "platform" | "app";

export interface Catalog {
  readonly roles: ReadonlyMap<string, Role>;
  readonly schemas: ReadonlyMap<string, { readonly usage: Grantees }>;
  /** Every relation outside `pg_catalog` and `information_schema`, in order of creation. */
  readonly relations: ReadonlyMap<Oid, Relation>;
  /** Includes Postgres's built-in routines. `types` and `operators` include the built-in ones too. */
  readonly routines: ReadonlyMap<Oid, Routine>;
  readonly types: ReadonlyMap<Oid, TypeInfo>;
  readonly operators: ReadonlyMap<Oid, { readonly schema: string; readonly name: string; readonly routine: Oid }>;
  /** What ALTER ROLE and ALTER DATABASE set for new connections. `role` is null for every role, and names are in lower case. */
  readonly settings: readonly {
    readonly role: string | null;
    readonly name: string;
    readonly value: string;
    readonly definedBy: number;
  }[];
  readonly nondeterministicCollations: ReadonlySet<Oid>;
  /** The catalogs and views of planner statistics, each with the `attnum`s of the columns that hold sampled values. */
  readonly statistics: ReadonlyMap<Oid, readonly number[]>;
  readonly buckets: readonly { readonly id: string; readonly isPublic: boolean }[];
  /** Postgres keeps no trace of these, so the loader adds them from the SQL. */
  readonly idleRevokes?: readonly IdleRevoke[];
  readonly scriptedCopies?: readonly ScriptedCopy[];
  readonly scheduledRoutines?: readonly Oid[];
}

/** A statement of a migration, or one that it schedules, which reads one table and writes another. */
export interface ScriptedCopy {
  readonly source: Oid;
  readonly target: Oid;
  /** The columns of the source that it names among its outputs. */
  readonly stored: readonly number[];
  /** Those that it names in a WHERE clause. */
  readonly tested: readonly number[];
  readonly location: Location;
}

/** A REVOKE on a column that does nothing, because the role holds the privilege on the whole table. */
export interface IdleRevoke {
  readonly table: Oid;
  readonly column: number;
  readonly command: Command;
  readonly role: string;
  readonly location: Location;
}

export interface Role {
  readonly name: string;
  readonly origin: Origin;
  readonly superuser: boolean;
  readonly bypassRls: boolean;
  readonly canLogIn: boolean;
  /** Every role whose privileges and policies it has, itself and `public` included. */
  readonly inherits: ReadonlySet<string>;
  /** Every role that it is a member of, whether or not it inherits from that role. */
  readonly memberOf: ReadonlySet<string>;
}

export interface Relation {
  readonly oid: Oid;
  readonly schema: string;
  readonly name: string;
  /** A platform table stays `platform` when the app alters it. */
  readonly origin: Origin;
  readonly kind: "table" | "partitioned" | "view" | "materialized" | "foreign";
  readonly rowType: Oid;
  readonly owner: string;
  readonly rlsEnabled: boolean;
  readonly rlsForced: boolean;
  /** Table-level grants, including the owner's implicit rights. */
  readonly grants: Readonly<Record<Command, Grantees>>;
  /** The columns that are not dropped. Every column index in the catalog and the IR is a position in this list. */
  readonly columns: readonly Column[];
  readonly policies: readonly Policy[];
  readonly checks: readonly CheckConstraint[];
  /** Primary keys, unique constraints and valid unique indexes. The primary key comes first. */
  readonly uniqueKeys: readonly UniqueKey[];
  readonly foreignKeys: readonly ForeignKey[];
  /** The app's triggers and their clones on partitions, in firing order (by name). */
  readonly triggers: readonly Trigger[];
  /** Enabled rewrite rules, other than a view's own. */
  readonly rules: readonly {
    readonly name: string;
    readonly command: Command;
    readonly instead: boolean;
    readonly action: NodeTree;
  }[];
  /** Direct parents and children, by partitioning or inheritance. */
  readonly parents: readonly Oid[];
  readonly children: readonly Oid[];
  /** For a partition: its whole constraint, the ancestors' included, as SQL. `true` if it has none. */
  readonly partitionBound: string | null;
  readonly view: ViewDefinition | null;
  /** Whether the loaded SQL left rows in it. */
  readonly hasRows: boolean;
  readonly location: Location | null;
}

export interface Column {
  readonly name: string;
  /** `attnum`. */
  readonly number: number;
  readonly type: Oid;
  /** As `format_type` prints it, with its modifier and qualified. */
  readonly typeSql: string;
  readonly typmod: number;
  readonly collation: Oid;
  /** True only where the constraint is validated. */
  readonly notNull: boolean;
  /** The default, or for a generated column its expression. */
  readonly default: { readonly tree: NodeTree; readonly sql: string } | null;
  readonly identity: "always" | "default" | null;
  readonly generated: boolean;
  /** Column-level grants. */
  readonly grants: Readonly<Record<"select" | "insert" | "update", Grantees>>;
}

export interface Clause {
  readonly tree: NodeTree;
  /** As Postgres prints it with `public` on the search path. */
  readonly sql: string;
}

export interface Policy {
  readonly oid: Oid;
  readonly name: string;
  readonly command: Command | "all";
  readonly permissive: boolean;
  readonly roles: Grantees;
  readonly using: Clause | null;
  readonly withCheck: Clause | null;
  /** The statement that last created or altered the policy, which may be a DO block. */
  readonly location: Location | null;
}

export interface CheckConstraint extends Clause {
  readonly name: string;
  readonly validated: boolean;
  readonly enforced: boolean;
  readonly noInherit: boolean;
  /** As `pg_get_constraintdef` prints it, qualified. */
  readonly definition: string;
}

export interface UniqueKey {
  /** The oid of the index. */
  readonly oid: Oid;
  readonly name: string;
  readonly primary: boolean;
  /** A column index, or null where the key has the next of `expressions`. */
  readonly columns: readonly (number | null)[];
  readonly expressions: NodeTree | null;
  readonly predicate: NodeTree | null;
  readonly nullsDistinct: boolean;
  readonly deferrable: boolean;
  /** False if it compares by another operator class or collation than its columns' own, or WITHOUT OVERLAPS. */
  readonly plainEquality: boolean;
}

/** A declared foreign key. The copies that Postgres makes for a referenced table's partitions are left out. */
export interface ForeignKey {
  readonly name: string;
  readonly columns: readonly number[];
  readonly target: Oid;
  readonly targetColumns: readonly number[];
  readonly onDelete: ReferentialAction;
  readonly onUpdate: ReferentialAction;
  /** The columns that ON DELETE SET NULL or SET DEFAULT changes. */
  readonly deleteSets: readonly number[];
  readonly validated: boolean;
  /** False for NOT ENFORCED, or if the triggers behind it are disabled. */
  readonly enforced: boolean;
  readonly deferrable: boolean;
  readonly definition: string;
}
export type ReferentialAction = "none" | "cascade" | "set-null" | "set-default";

export interface Trigger {
  readonly oid: Oid;
  readonly name: string;
  readonly routine: Oid;
  readonly timing: "before" | "after" | "instead";
  readonly perRow: boolean;
  readonly commands: readonly Command[];
  /** UPDATE OF these columns; empty for any update. */
  readonly updateOf: readonly number[];
  readonly when: NodeTree | null;
  readonly args: readonly string[];
  /** Only `origin` and `always` fire for callers. */
  readonly mode: "origin" | "always" | "replica" | "disabled";
  /** Whether Postgres cloned it from a partitioned ancestor. */
  readonly cloned: boolean;
  /** A constraint trigger fires at commit if it is deferred, initially or by SET CONSTRAINTS. */
  readonly deferrable: boolean;
  readonly initiallyDeferred: boolean;
  readonly location: Location | null;
}

export interface ViewDefinition {
  readonly query: NodeTree;
  readonly sql: string;
  readonly securityInvoker: boolean;
  readonly checkOption: "none" | "local" | "cascaded";
  /** The writes that Postgres accepts on it: automatically, by a trigger or by a rule. */
  readonly writable: readonly Command[];
}

export interface Routine {
  readonly oid: Oid;
  readonly schema: string;
  readonly name: string;
  readonly origin: Origin;
  readonly extension: string | null;
  /**
   * Whether it is a stub for an extension's routine. The stub's behaviour is not the real one, and `source` is null.
   */
  readonly standIn: boolean;
  readonly kind: "function" | "procedure" | "aggregate" | "window";
  readonly language: string;
  readonly parameters: readonly Parameter[];
  readonly returnType: Oid;
  readonly returnsSet: boolean;
  readonly volatility: "immutable" | "stable" | "volatile";
  readonly strict: boolean;
  readonly securityDefiner: boolean;
  readonly owner: string;
  readonly execute: Grantees;
  /** Its SET clauses, such as `search_path`. */
  readonly settings: Readonly<Record<string, string>>;
  /** For SQL and PL/pgSQL routines outside `pg_catalog`: `prosrc`, `prosqlbody` and `pg_get_functiondef`. */
  readonly source: { readonly text: string; readonly tree: NodeTree | null; readonly definition: string } | null;
  /** `proargdefaults`: a list for the last input parameters. */
  readonly defaults: NodeTree | null;
  readonly defaultCount: number;
  /** The statement that last defined it. */
  readonly location: Location | null;
  /** The line of that file on which the body's text starts, where the statement spells it out. */
  readonly bodyLine: number | null;
}

export interface Parameter {
  readonly name: string | null;
  readonly type: Oid;
  readonly mode: "in" | "out" | "inout" | "variadic" | "table";
}

export interface TypeInfo {
  readonly oid: Oid;
  readonly schema: string;
  /** `typname`, such as `int4`. */
  readonly name: string;
  /** Qualified and quoted, for a cast that never truncates (so `bpchar`, not `character`). */
  readonly sql: string;
  readonly extension: string | null;
  readonly shape:
    | { readonly kind: "base" | "pseudo" | "range" }
    | { readonly kind: "enum"; readonly labels: readonly string[] }
    | { readonly kind: "array"; readonly element: Oid }
    | {
        readonly kind: "composite";
        readonly fields: readonly { readonly name: string; readonly number: number; readonly type: Oid }[];
      }
    | {
        readonly kind: "domain";
        readonly base: Oid;
        readonly typmod: number;
        readonly notNull: boolean;
        readonly default: NodeTree | null;
        readonly checks: readonly CheckConstraint[];
      };
}
