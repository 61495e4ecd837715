/** What a comparison finds about one route. */

import type { Location } from "../../core/types";
import type { ReplayGoal } from "../replay/judge";
import type { EntryPoint } from "../routes/entry-points";
import type { UnknownCause } from "../solve";

export type Decision<T> =
  | { readonly kind: "covered" }
  | { readonly kind: "exceeds"; readonly example: T }
  | { readonly kind: "open"; readonly cause: ComparisonCause };

/** Why a route has neither a proof nor an example. */
export type ComparisonCause =
  | Extract<UnknownCause, { kind: "budget" | "unconfirmed" }>
  /** `routine` is a `schema.name` and not an oid, since a cached answer outlives its catalog. */
  | {
      readonly kind: "opaque";
      readonly what: string;
      readonly routine: string | null;
      readonly location: Location | null;
    }
  | { readonly kind: "timeout" }
  | { readonly kind: "reordered-enum" }
  /** The route runs code that asks the catalog about roles or privileges, and they differ between the schemas. */
  | { readonly kind: "changed-roles" | "changed-privileges" }
  | { readonly kind: "changed-sequence-grant"; readonly sequence: string }
  | { readonly kind: "internal-error"; readonly entry: EntryPoint; readonly message: string };

/** How the other schema refused an example. */
export type ExampleRefusal =
  | { readonly kind: "no-table" }
  /** The other schema's constraints reject the example's rows. */
  | { readonly kind: "invalid-rows"; readonly message: string }
  | { readonly kind: "error"; readonly message: string }
  /** The statement ran, and did not reach the row, or one column of it. */
  | { readonly kind: "no-effect"; readonly goal: ReplayGoal["goal"]["kind"]; readonly column: string | null };

export const COVERED = { kind: "covered" } as const;
