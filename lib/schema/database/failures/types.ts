import type { Command, Location } from "../../../core/types";
import type { Oid } from "../../catalog/types";
import type { SqlError } from "../../connection";

/** What a failed statement could have changed had it succeeded, in the final catalog. */
export type FailureScope =
  | "nothing"
  | "everything"
  | {
      /** Those whose rows it could have let a caller read. */
      readonly relations: ReadonlySet<Oid>;
      /** Of those, the ones that it could have let a caller write. */
      readonly written: ReadonlySet<Oid>;
      /** Of those, the ones whose columns, policies, triggers or grants it could have changed. */
      readonly altered: ReadonlySet<Oid>;
      /** Those that it could have let a caller run. */
      readonly routines: ReadonlySet<Oid>;
      /** Those that could have behaved otherwise. */
      readonly changed: ReadonlySet<Oid>;
      /** Absent if it could have changed any. */
      readonly commands?: readonly Command[];
    };

export interface FailedStatement {
  /** The whole statement. Its diagnostic points at the error itself. */
  readonly location: Location;
  readonly error: SqlError;
  /**
   * What it creates, alters or drops, such as `policy` or `table`. Otherwise its first word, such as `grant`. An
   * `omission` is no statement but what the input leaves unsaid, and its error is a whole sentence.
   */
  readonly kind: string;
  readonly affects: FailureScope;
  /** For CREATE POLICY and ALTER POLICY. */
  readonly policy?: {
    readonly name: string;
    readonly table: Oid | null;
    readonly missingColumn: string | null;
    /** Null for ALTER POLICY. */
    readonly command: Command | "all" | null;
  };
}

/** An object that a failed statement's words named at the time, whatever it is called later. */
export interface NamedObject {
  readonly kind: "relation" | "routine" | "type";
  readonly oid: Oid;
  readonly schema: string;
  readonly name: string;
  /** Whether its schema was on the search path. */
  readonly visible: boolean;
}
