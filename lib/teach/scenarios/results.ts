/** What `hedgerow eval` stores for each scenario, and the leaderboard reads. Fields may be added, never changed. */
import * as v from "valibot";

export const STAGES = ["build", "deploy", "investigate", "resolve"] as const;
export const SUITES = ["benchmark", "regression"] as const;
export const PRODUCTS = ["database", "auth", "storage", "realtime", "cron", "queues", "vectors", "data-api"] as const;
export const TOPICS = ["rls", "security", "migrations", "sql", "tests", "declarative-schema"] as const;

export const RESULT_FORMAT = "hedgerow-eval-result";
export const RESULT_VERSION = 1;

export const CheckSchema = v.object({
  name: v.string(),
  passed: v.boolean(),
  notes: v.string(),
  /** Set where the check could be neither proved nor refuted, which is no pass. */
  unknown: v.optional(v.boolean()),
  /** A script that shows the leak or the lock-out. */
  exploit: v.optional(v.string()),
});

const ScoreSchema = v.object({ passed: v.boolean(), checks: v.array(CheckSchema) });

const AttemptSchema = v.object({
  ...ScoreSchema.entries,
  seconds: v.number(),
  /** Null if the agent was stopped. */
  exit_status: v.nullable(v.number()),
  timed_out: v.boolean(),
});

/** `passed` and `checks` are those of the last attempt. */
export const ScenarioResultSchema = v.object({
  format: v.literal(RESULT_FORMAT),
  version: v.literal(RESULT_VERSION),
  agent: v.string(),
  timestamp: v.string(),
  scenario: v.string(),
  title: v.string(),
  suite: v.picklist(SUITES),
  stage: v.picklist(STAGES),
  product: v.array(v.picklist(PRODUCTS)),
  topic: v.array(v.picklist(TOPICS)),
  ...ScoreSchema.entries,
  attempts: v.pipe(v.array(AttemptSchema), v.minLength(1)),
  hard: v.optional(v.boolean()),
  /**
   * A hash of the agent's command, the scenario and the options. A run resumes only from results with the same hash.
   */
  fingerprint: v.optional(v.string()),
});

export type ScenarioCheck = v.InferOutput<typeof CheckSchema>;
export type Score = v.InferOutput<typeof ScoreSchema>;
export type ScenarioAttempt = v.InferOutput<typeof AttemptSchema>;
export type ScenarioResult = v.InferOutput<typeof ScenarioResultSchema>;
