/** The package's public API. Whatever is exported here has to be kept. */

export type {
  BaselineResult,
  CallResult,
  CellResult,
  CheckRequest,
  CodeNote,
  Command,
  Diagnostic,
  Finding,
  FindingAccess,
  IntentSource,
  Location,
  Platform,
  Problem,
  Proof,
  Question,
  Report,
  Severity,
  SourceFile,
  UnknownReason,
  Verdict,
  Witness,
  WitnessAction,
  WitnessArgument,
  WitnessColumn,
  WitnessRow,
  WitnessStep,
  WitnessValue,
} from "../lib/core/types";
export type { CellChange, Fix, FixRequest, FixResult, Repair } from "../lib/features/fix/types";
export type { Coverage, TestCase, TestOutcome, TestResults, TestSuite } from "../lib/features/testgen/types";
export type { Access, CellDiff, Change, DiffReport, DiffRequest, Harm, Loosening } from "../lib/verify/compare/types";
export { createAnalyzer } from "./analyzer";
export type { Analyzer, AnalyzerOptions, CallOptions, CheckCallOptions, Progress, RunTestsRequest } from "./api-types";
