/** Validates what an EVAL.ts exports and returns, because a user's file has not been type-checked. */
import * as v from "valibot";
import { CheckSchema, type ScenarioCheck } from "./results";
import { BadScenario, type Evaluation, type Inspection } from "./types";

const Caller = v.strictObject({
  role: v.string(),
  claims: v.optional(v.record(v.string(), v.unknown())),
  settings: v.optional(v.record(v.string(), v.string())),
});

const Probe = v.strictObject({
  name: v.string(),
  before: v.optional(v.string()),
  as: v.optional(v.union([v.string(), Caller])),
  sql: v.string(),
  after: v.optional(v.string()),
  gives: v.union([v.literal("refused"), v.array(v.nullable(v.string()))], 'Expected a list of texts, or "refused"'),
});

const Exports = v.strictObject(
  {
    probes: v.optional(v.array(Probe)),
    callers: v.optional(v.array(Caller)),
    check: v.optional(v.custom<Inspection>((value) => typeof value === "function", "Expected a function")),
  },
  "It may export only probes, callers and check",
);

function parsed<T>(schema: v.GenericSchema<unknown, T>, value: unknown, place: string, what: string): T {
  const { success, output, issues } = v.safeParse(schema, value);
  if (success) return output;
  const path = v.getDotPath(issues[0]);
  throw new BadScenario(place, `${what} can't be read${path ? ` at ${path}` : ""}. ${issues[0].message}`);
}

export function readEvaluation(exported: object, place: string): Evaluation {
  const { check, ...data } = parsed(Exports, { ...exported }, place, "what it exports");
  if (!check) return data;
  const guarded: Inspection = async (answer): Promise<ScenarioCheck[]> => {
    const checks = await (async () => check(answer))().catch((error: unknown) => {
      // An engine failure or an interruption inside `check` is not the scenario's fault.
      if (error instanceof Error && ["EngineFailure", "AbortError"].includes(error.name)) throw error;
      throw new BadScenario(place, `check() threw: ${error instanceof Error ? error.message : String(error)}`);
    });
    return parsed(v.array(CheckSchema), checks, place, "what check() returned");
  };
  return { ...data, check: guarded };
}
