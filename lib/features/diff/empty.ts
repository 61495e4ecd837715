import type { Diagnostic } from "../../core/types";
import type { DiffReport } from "../../verify/compare/types";

/** The result of a diff that could not run. The diagnostics say why. */
export function nothingCompared(diagnostics: readonly Diagnostic[]): DiffReport {
  return {
    version: 1,
    ok: false,
    platform: "supabase",
    counts: { same: 0, narrower: 0, wider: 0, both: 0, unknown: 0 },
    results: [],
    changes: [],
    harms: [],
    loosened: [],
    diagnostics: { old: [], new: diagnostics },
    assumptions: [],
  };
}
