/** Why a command fails for its rightful callers. */

import type { WitnessAction } from "../../core/types";
import type { Policy, Relation, Routine } from "../../schema/catalog/types";
import type { SqlError } from "../../schema/connection";
import type { SeedRow } from "../replay/seed";
import type { ReplaySession } from "../replay/session";

/** Why a statement may fail before it meets any row. */
export interface PolicyFault {
  /** The policies that lead to the fault, starting from the table's own. */
  readonly path: readonly { readonly table: Relation; readonly policy: Policy }[];
  /** The table that is met again, the table or function that the role may not use, or a helper that doesn't compile. */
  readonly cause:
    | { readonly kind: "cycle" | "table"; readonly table: Relation }
    | { readonly kind: "function"; readonly routine: Routine }
    | { readonly kind: "helper"; readonly routine: Routine };
}

/** A command that Postgres refuses to run for a role, whatever the data. */
export interface CommandFailure {
  readonly role: string;
  readonly action: WitnessAction;
  readonly statement: string;
  readonly error: SqlError;
  readonly fault: PolicyFault;
  /** A helper is compiled when it is first called, so that its failure needs a row and a session. */
  readonly staging?: {
    readonly seed: readonly SeedRow[];
    readonly sql: readonly string[];
    readonly caller: ReplaySession;
  };
}
