/** The API's callers may be plain JavaScript, so nothing about their arguments is taken on trust. */

import type { CheckRequest, SourceFile } from "../lib/core/types";
import type { FixRequest } from "../lib/features/fix/types";
import { readSuite, UnreadableSuite } from "../lib/features/testgen/suite";
import { COVERAGES, type Coverage, type TestSuite } from "../lib/features/testgen/types";
import type { DiffRequest } from "../lib/verify/compare/types";
import type { AnalyzerOptions, CallOptions, RunTestsRequest } from "./analyzer";

const CHECK_FIELDS = [
  "files",
  "appended",
  "intent",
  "intentName",
  "platform",
  "defaultGrants",
  "exposedSchemas",
  "edgeFunctions",
  "smtlib",
];

export function validOptions(options: unknown): AnalyzerOptions {
  const { timeoutMs } = fields(options, "options", ["timeoutMs"]);
  return { timeoutMs: optional(timeoutMs, "options.timeoutMs", POSITIVE) };
}

export function validCallOptions(options: unknown): CallOptions {
  const { signal } = fields(options, "options", ["signal"]);
  return { signal: optional(signal, "options.signal", SIGNAL) };
}

/** Returns a copy, so that the caller may change the request while it waits its turn. */
export function validCheck(request: unknown, path = "request", more: readonly string[] = []): CheckRequest {
  const given = fields(request, path, [...CHECK_FIELDS, ...more]);
  return {
    files: validFiles(given.files, `${path}.files`),
    appended:
      given.appended === undefined || given.appended === null
        ? undefined
        : validFiles(given.appended, `${path}.appended`),
    intent: optional(given.intent, `${path}.intent`, STRING),
    intentName: optional(given.intentName, `${path}.intentName`, STRING),
    platform: optional(given.platform, `${path}.platform`, PLATFORM),
    defaultGrants: optional(given.defaultGrants, `${path}.defaultGrants`, BOOLEAN),
    exposedSchemas: optional(given.exposedSchemas, `${path}.exposedSchemas`, STRINGS)?.slice(),
    edgeFunctions: optional(given.edgeFunctions, `${path}.edgeFunctions`, STRINGS)?.slice(),
    smtlib: optional(given.smtlib, `${path}.smtlib`, BOOLEAN),
  };
}

export function validFix(request: unknown): FixRequest {
  const { findings, lockouts, alternatives } = required(request, "request", OBJECT);
  return {
    ...validCheck(request, "request", ["findings", "lockouts", "alternatives"]),
    findings: optional(findings, "request.findings", STRINGS)?.slice(),
    lockouts: optional(lockouts, "request.lockouts", BOOLEAN),
    alternatives: optional(alternatives, "request.alternatives", BOOLEAN),
  };
}

export function validDiff(request: unknown): DiffRequest {
  const given = fields(request, "request", ["old", "new"]);
  return { old: validCheck(given.old, "request.old"), new: validCheck(given.new, "request.new") };
}

export function validTests(request: unknown): RunTestsRequest {
  const given = required(request, "request", OBJECT);
  const databaseUrl = optional(given.databaseUrl, "request.databaseUrl", STRING);
  const more = ["table", "coverage", "count", "suite", "replies", "pgtap", "databaseUrl"];
  const base = validCheck(databaseUrl === undefined ? given : { files: [], ...given }, "request", more);
  if (databaseUrl !== undefined && base.files.length + (base.appended?.length ?? 0) > 0)
    throw new TypeError("request.databaseUrl gives the schema, so there must be no files.");
  return {
    ...base,
    databaseUrl,
    table: optional(given.table, "request.table", STRING),
    coverage: optional(given.coverage, "request.coverage", COVERAGE),
    count: optional(given.count, "request.count", COUNT),
    suite: given.suite === undefined || given.suite === null ? undefined : validSuite(given.suite),
    replies: optional(given.replies, "request.replies", STRINGS)?.slice(),
    pgtap: optional(given.pgtap, "request.pgtap", BOOLEAN),
  };
}

function validSuite(suite: unknown): TestSuite {
  try {
    return readSuite(JSON.parse(JSON.stringify(suite) ?? "null"), "request.suite");
  } catch (error) {
    throw error instanceof UnreadableSuite ? new TypeError(error.message) : error;
  }
}

function validFiles(files: unknown, listPath: string): SourceFile[] {
  return Array.from(required(files, listPath, FILES), (file, index) => {
    const path = `${listPath}[${index}]`;
    const { name, text } = required(file, path, OBJECT);
    return { name: required(name, `${path}.name`, STRING), text: required(text, `${path}.text`, STRING) };
  });
}

interface Shape<T> {
  readonly expected: string;
  readonly test: (value: unknown) => value is T;
}

const shape = <T>(expected: string, test: (value: unknown) => value is T): Shape<T> => ({ expected, test });

const STRING = shape("a string", (value) => typeof value === "string");
const STRINGS = shape(
  "an array of strings",
  (value): value is string[] => Array.isArray(value) && Array.from(value).every(STRING.test),
);
const BOOLEAN = shape("true or false", (value) => typeof value === "boolean");
const PLATFORM = shape('"supabase" or "postgres"', (value) => value === "supabase" || value === "postgres");
const COVERAGE = shape('"basic", "crud" or "edge"', (value): value is Coverage =>
  COVERAGES.some((level) => level === value),
);
const COUNT = shape("a whole number above 0", (value): value is number => Number.isInteger(value) && Number(value) > 0);
const SIGNAL = shape("an AbortSignal", (value) => value instanceof AbortSignal);
const POSITIVE = shape("a number above 0", (value): value is number => typeof value === "number" && value > 0);
const FILES = shape("an array of { name, text }", (value): value is unknown[] => Array.isArray(value));
const OBJECT = shape(
  "an object",
  (value): value is Record<string, unknown> => typeof value === "object" && value !== null && !Array.isArray(value),
);

function required<T>(value: unknown, path: string, { expected, test }: Shape<T>): T {
  if (test(value)) return value;
  throw new TypeError(`${path} must be ${expected}, but is ${describe(value)}.`);
}

function optional<T>(value: unknown, path: string, wanted: Shape<T>): T | undefined {
  return value === undefined || value === null ? undefined : required(value, path, wanted);
}

/** An unknown field is refused: a misspelt `intent` would otherwise be answered as if there were none. */
function fields(value: unknown, path: string, known: readonly string[]): Record<string, unknown> {
  const object = required(value, path, OBJECT);
  const unknown = Object.keys(object).find((key) => !known.includes(key));
  if (unknown === undefined) return object;
  throw new TypeError(`${path} has no field ${JSON.stringify(unknown)}. It takes ${known.join(", ")}.`);
}

function describe(value: unknown): string {
  if (typeof value === "string") return value.length <= 40 ? JSON.stringify(value) : "a string";
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Uint8Array) return "bytes";
  return Array.isArray(value) ? "an array" : "an object";
}
