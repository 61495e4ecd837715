import { SQLSTATE } from "../../../core/sql/sqlstate";
import type { Location } from "../../../core/types";
import type { OpaqueFact } from "../../catalog/opaque-facts";
import type { Authorship } from "../../catalog/query";
import type { Oid } from "../../catalog/types";
import type { FailedStatement, FailureScope } from "./types";

/**
 * Treats each opaque fact as an omission, so that it withholds proofs in the same way. A fact with no location gets
 * `start`.
 */
export function opaqueFailures(
  facts: readonly OpaqueFact[],
  authorship: Authorship,
  start: Location | undefined,
): FailedStatement[] {
  return facts.flatMap((fact) => {
    const location = authorship(fact.definedBy)?.location ?? start;
    const error = { code: SQLSTATE.FEATURE_NOT_SUPPORTED, message: fact.message };
    return location ? [{ location, error, kind: "omission", affects: scopeOf(fact) }] : [];
  });
}

function scopeOf({ affects, routine }: OpaqueFact): FailureScope {
  if (affects === "everything" || routine === null) return "everything";
  const [own, none] = [new Set([routine]), new Set<Oid>()];
  return {
    relations: none,
    written: none,
    altered: none,
    routines: affects === "route" ? own : none,
    changed: affects === "behaviour" ? own : none,
  };
}
