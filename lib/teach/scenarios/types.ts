import type { Platform } from "../../core/types";
import type { TestCaller } from "../../features/testgen/types";
import type { ScenarioCheck, ScenarioResult } from "./results";

/** Texts by path, with forward slashes. */
export type Files = Readonly<Record<string, string>>;

export interface Scenario extends Pick<ScenarioResult, "title" | "suite" | "stage" | "product" | "topic"> {
  readonly id: string;
  /** The mistake that the scenario tests for. The judge sees it, and the agent doesn't. */
  readonly motivation: string;
  readonly hard: boolean;
  readonly platform: Platform;
  /** Each `table` or `table.column` that an answer may drop or rewrite. */
  readonly changes: readonly string[];
  /** PROMPT.md without its frontmatter. */
  readonly task: string;
  /** All that the agent is given. */
  readonly project: Files;
  readonly intent: string;
  /** Rows for the tables that the answer creates. */
  readonly laterRows: string | null;
  /** Faults, as SQL by name. Where there are any, the answer is a test suite that must catch each. */
  readonly mutants: Files;
  /** Whole projects by name: `reference`, `right/…` and `wrong/…`. */
  readonly solutions: Readonly<Record<string, Files>>;
  readonly evaluation: Evaluation;
}

/** What an EVAL.ts may export. */
export interface Evaluation {
  readonly probes?: readonly ScenarioProbe[];
  /** Sessions that try the starting rows, in addition to one for each Supabase user. */
  readonly callers?: readonly TestCaller[];
  readonly check?: Inspection;
}

/** SQL to run on the answer, and to undo. */
export interface Script {
  /** What the owner runs first. */
  readonly before?: string;
  /** A user's id, `anon`, or any session. The default is the database's owner. */
  readonly as?: string | TestCaller;
  readonly sql: string;
  /** A query that the owner runs afterwards. Its rows replace those of `sql` as the result. */
  readonly after?: string;
}

export interface ScenarioProbe extends Script {
  readonly name: string;
  /** The first column of each row, as text and in any order. `refused` is an error or no row. */
  readonly gives: readonly (string | null)[] | "refused";
}

export type ScriptResult = { readonly values: readonly (string | null)[] } | { readonly error: string };

export type Inspection = (answer: {
  readonly files: Files;
  readonly run: (script: Script) => Promise<ScriptResult>;
}) => Promise<readonly ScenarioCheck[]>;

/** A fault in the scenario, not in an answer. The message starts with its location. */
export class BadScenario extends Error {
  constructor(place: string, problem: string) {
    super(`${place}: ${problem}`);
  }
}
