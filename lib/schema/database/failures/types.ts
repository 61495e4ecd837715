import type { Command, Location } from "../../../core/types";
import type { Catalog, Oid } from "../../catalog/types";
import type { SqlError } from "../../connection";

/** What a failed statement could have changed had it succeeded, in the final catalog. */
export type FailureScope =
  | "nothing"
  | "everything"
  | {
      /** The relations that the statement could have let a caller read. */
      readonly relations: ReadonlySet<Oid>;
      /** The subset of `relations` that it could have let a caller write. */
      readonly written: ReadonlySet<Oid>;
      /** The subset of `written` whose columns, policies, triggers or grants it could have changed. */
      readonly altered: ReadonlySet<Oid>;
      /** The routines that it could have let a caller run. */
      readonly routines: ReadonlySet<Oid>;
      /** The routines whose behaviour it could have changed. */
      readonly changed: ReadonlySet<Oid>;
      /** The commands whose access it could have changed. Absent if that is every command. */
      readonly commands?: readonly Command[];
    };

export interface AlternativeSchema {
  /** The database holds the alternative while `work` runs. Its objects have the same ids as in the loaded schema. */
  use<T>(work: (catalog: Catalog) => Promise<T>): Promise<T>;
}

export interface FailedStatement {
  /** The whole statement. Its diagnostic points at the error itself. */
  readonly location: Location;
  readonly error: SqlError;
  /**
   * The kind of object that the statement creates, alters or drops, such as `policy`, or else its first word, such as
   * `grant`. An `omission` is something missing from the input, and its error is a whole sentence.
   */
  readonly kind: string;
  readonly affects: FailureScope;
  /** Schemas to prove as well. They hold the statement's other plausible outcome, or have its table open to all. */
  readonly alternatives?: readonly AlternativeSchema[];
  /** Set if the alternative only opens these commands of the table, which settles every cell but theirs. */
  readonly opens?: readonly Command[];
  /** For CREATE POLICY and ALTER POLICY. */
  readonly policy?: {
    readonly name: string;
    readonly table: Oid | null;
    readonly missingColumn: string | null;
    /** Null for ALTER POLICY. */
    readonly command: Command | "all" | null;
  };
}

/** An object that a failed statement named when it ran, even if the object was renamed later. */
export interface NamedObject {
  readonly kind: "relation" | "routine" | "type";
  readonly oid: Oid;
  readonly schema: string;
  readonly name: string;
  /** Whether its schema was on the search path. */
  readonly visible: boolean;
}
