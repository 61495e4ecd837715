/** The results when tests could not be planned or run. The diagnostics say why. */

import type { Diagnostic } from "../../core/types";
import type { Plan } from "./plan";
import type { TestResults } from "./types";

export function nothingPlanned(diagnostics: readonly Diagnostic[]): Plan {
  return { suite: { version: 1, tests: [] }, platform: "supabase", tests: [], branches: [], notes: [], diagnostics };
}

export function nothingTested(diagnostics: readonly Diagnostic[]): TestResults {
  return {
    version: 1,
    timestamp: new Date().toISOString(),
    total: 0,
    passed: 0,
    failed: 0,
    todo: 0,
    duration_ms: 0,
    details: [],
    branches: { total: 0, covered: 0, missed: [] },
    suite: { version: 1, tests: [] },
    pgtap: null,
    notes: [],
    diagnostics,
  };
}
