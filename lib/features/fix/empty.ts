import type { Diagnostic } from "../../core/types";
import type { FixResult } from "./types";

/** The result of a fix that could not run. The diagnostics say why. */
export function nothingFixed(diagnostics: readonly Diagnostic[]): FixResult {
  const counts = { proved: 0, advice: 0, lockouts_left: 0 };
  return { version: 1, asked: false, migration: "", counts, cells: [], repairs: [], out_of_time: false, diagnostics };
}
