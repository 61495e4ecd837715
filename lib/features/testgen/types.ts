/** Test suites and their results. They are public and stored: fields may be added, never changed. */
import type { CheckRequest, Diagnostic } from "../../core/types";

export const SUITE_VERSION = 1;

export const COVERAGES = ["basic", "crud", "edge"] as const;
export type Coverage = (typeof COVERAGES)[number];

export const DEFAULT_COVERAGE: Coverage = "edge";

/** How many tests a level has for each table. `edge` has at least that many. */
export const SIZES: Readonly<Record<Coverage, number>> = { basic: 4, crud: 8, edge: 12 };

/** Values are JSON, as PostgREST takes and gives them. `{ "$now": "-1 day" }` is a time that moves with the clock. */
export type TestValues = Readonly<Record<string, unknown>>;

export interface TableRow {
  /** `schema.name`, unquoted. A bare name is in `public`. */
  readonly table: string;
  readonly row: TestValues;
}

export interface TestCaller {
  readonly role: string;
  readonly claims?: Readonly<Record<string, unknown>>;
  readonly settings?: Readonly<Record<string, string>>;
}

/** A request to PostgREST. */
export interface TestRequest {
  readonly method: "GET" | "POST" | "PATCH" | "DELETE";
  readonly path: string;
  readonly body: TestValues | readonly TestValues[] | null;
  readonly queryParams: Readonly<Record<string, string>>;
  readonly headers: Readonly<Record<string, string>>;
  /** Sends the statement even where the REST layer wouldn't: with no filter, or on a partition. */
  readonly beyondRest?: boolean;
}

/** Fields of the user's own are kept, and come back in the results. */
export interface TestCase extends TestRequest {
  /** What tells it from the other tests, from one run to the next. The default is its description. */
  readonly id?: string;
  readonly description: string;
  readonly priority: string;
  readonly caller: TestCaller;
  /** The rows that the database holds first. */
  readonly seed: readonly TableRow[];
  /** Requests that the caller sends first, whatever becomes of them. */
  readonly before?: readonly TestRequest[];
  readonly expectedStatus: number;
  /** Other statuses that pass, as there are several ways to refuse. */
  readonly otherStatuses?: readonly number[];
  /** The rows of the response, by the columns that are given, in any order. Null leaves them unchecked. */
  readonly expectedRows: readonly TestValues[] | null;
  /** Rows that their tables must, and must not, hold afterwards. */
  readonly expectedStored?: readonly TableRow[];
  readonly expectedAbsent?: readonly TableRow[];
  /** Texts that the response must not contain. */
  readonly expectedHidden?: readonly string[];
  /** Why it may miss its expectation without failing the run. */
  readonly todo?: string;
  /** `model` for a case that a model proposed, and `replay` for an attack that runs as a script and not as a request. */
  readonly source?: string;
  /** Set on a model's case that expects what the intent doesn't. */
  readonly contradictsIntent?: boolean;
  readonly [field: string]: unknown;
}

export interface TestSuite {
  readonly version: 1;
  readonly tests: readonly TestCase[];
  readonly [field: string]: unknown;
}

export interface TestsRequest extends CheckRequest {
  /** The default is every table. */
  readonly table?: string;
  /** The default is `edge`. */
  readonly coverage?: Coverage;
  /** How many tests for each table, where not as many as the level has. */
  readonly count?: number;
  /** In place of a level: one test for each problem that the check replays, and one for the rightful use beside it. */
  readonly regressions?: boolean;
  /** Run this suite, and generate none. */
  readonly suite?: TestSuite;
  /** Answers of a model to Hedgerow's prompt. Their cases are checked and added. */
  readonly replies?: readonly string[];
  /** Adds the suite as a pgTAP file to the results. */
  readonly pgtap?: boolean;
}

export interface TestOutcome {
  readonly test: TestCase;
  /** False if it fails the run, which a TODO test never does. */
  readonly success: boolean;
  /** Null if the request could not be sent. */
  readonly actual: {
    readonly status: number;
    readonly rows: readonly TestValues[];
    readonly error: string | null;
  } | null;
  readonly expected: { readonly status: number; readonly rows: readonly TestValues[] | null };
  /** How it missed its expectation, or null if it met it. */
  readonly error: string | null;
  /** The test's `todo`, if it missed its expectation. */
  readonly todo: string | null;
  /** What was run: the seed as the owner, then the statements as the caller, under these settings. */
  readonly sql: {
    readonly seed: readonly string[];
    readonly statements: readonly string[];
    readonly settings: Readonly<Record<string, string>>;
  };
}

/** One of the top-level OR operands of a policy's USING or WITH CHECK. */
export interface PolicyBranch {
  readonly table: string;
  readonly policy: string;
  readonly clause: "using" | "with check";
  readonly sql: string;
}

export interface TestResults {
  readonly version: 1;
  readonly timestamp: string;
  readonly total: number;
  readonly passed: number;
  readonly failed: number;
  /** The TODO tests that missed their expectation, which have neither passed nor failed. */
  readonly todo: number;
  readonly duration_ms: number;
  readonly details: readonly TestOutcome[];
  /** Of the tested tables' policies for callers. A branch is covered when it is TRUE of a row that a test aims at. */
  readonly branches: { readonly total: number; readonly covered: number; readonly missed: readonly PolicyBranch[] };
  readonly suite: TestSuite;
  readonly pgtap: string | null;
  /** What fell short in making the suite. */
  readonly notes: readonly string[];
  readonly diagnostics: readonly Diagnostic[];
}

/** How many cases a model is asked for, for each table. */
export function proposalCount({ count, coverage = "crud" }: Pick<TestsRequest, "count" | "coverage">): number {
  return count ?? SIZES[coverage];
}
