import type { Diagnostic, Platform, Report } from "../core/types";

/** The report of a check that could not run. The diagnostics say why. */
export function nothingChecked(diagnostics: readonly Diagnostic[], platform: Platform = "supabase"): Report {
  return {
    version: 1,
    ok: false,
    platform,
    tables_analyzed: 0,
    policies_analyzed: 0,
    counts: { vulnerable: 0, isolated: 0, unknown: 0, broken: 0, info: 0 },
    results: [],
    findings: [],
    problems: [],
    questions: [],
    assumed: [],
    answered: [],
    diagnostics,
    assumptions: [],
  };
}
