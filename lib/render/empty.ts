/** The answers to questions that could not be asked. */

import type { Diagnostic, Platform, Report } from "../core/types";
import type { FixResult } from "../features/fix/types";
import type { Plan } from "../features/testgen/plan";
import type { TestResults } from "../features/testgen/types";
import type { DiffReport } from "../verify/compare/types";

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
    diagnostics,
    assumptions: [],
  };
}

export function nothingFixed(diagnostics: readonly Diagnostic[]): FixResult {
  const counts = { proved: 0, advice: 0, lockouts_left: 0 };
  return { version: 1, asked: false, migration: "", counts, cells: [], repairs: [], diagnostics };
}

export function nothingCompared(diagnostics: readonly Diagnostic[]): DiffReport {
  return {
    version: 1,
    ok: false,
    platform: "supabase",
    counts: { same: 0, narrower: 0, wider: 0, both: 0, unknown: 0 },
    results: [],
    changes: [],
    diagnostics: { old: [], new: diagnostics },
    assumptions: [],
  };
}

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
