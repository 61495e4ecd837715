/** Reads what `hedgerow eval` writes: one scenario's result, or with `--json` a whole run. */

import * as v from "valibot";
import { either } from "../../core/words";
import {
  RESULT_FORMAT,
  RESULT_VERSION,
  type ScenarioResult,
  ScenarioResultSchema,
  type Score,
} from "../scenarios/results";

/** The message is shown after the file's name. */
export class BadResults extends Error {}

const RunSchema = v.object({ results: v.array(v.unknown()) });
const HeadSchema = v.object({ format: v.literal(RESULT_FORMAT), version: v.unknown() });
const KINDS: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  boolean: "true or false",
  array: "a list",
  object: "an object",
};

/** A run's totals are ignored, and counted again from its results. */
export function readResults(text: string): ScenarioResult[] {
  const data = parseJson(text);
  if (!v.is(RunSchema, data)) return [resultFrom(data, "")];
  if (data.results.length === 0) throw new BadResults("It has no results in it.");
  return data.results.map((result, index) => resultFrom(result, `results.${index}`));
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text.replace(/^\ufeff/, ""));
  } catch {
    throw new BadResults("It is not valid JSON.");
  }
}

function resultFrom(data: unknown, place: string): ScenarioResult {
  if (!v.is(HeadSchema, data)) throw new BadResults("It is not a result of `hedgerow eval`.");
  if (typeof data.version === "number" && data.version > RESULT_VERSION)
    throw new BadResults(
      `It is in format ${data.version}, from a newer Hedgerow. This page reads format ${RESULT_VERSION}.`,
    );
  const parsed = v.safeParse(ScenarioResultSchema, data, { abortEarly: true });
  if (!parsed.success) {
    const [issue] = parsed.issues;
    const path = [place, v.getDotPath(issue)].filter(Boolean).join(".");
    const reason = issue.input === undefined ? "is missing" : faultOf(issue);
    throw new BadResults(`\`${path}\` ${reason}.`);
  }
  const result = parsed.output;
  if (![result, ...result.attempts].every(isEarned) || result.passed !== result.attempts.at(-1)?.passed)
    throw new BadResults(`The verdict on \`${result.scenario}\` contradicts its own checks or its last attempt.`);
  return result;
}

function faultOf({ type, expected }: v.BaseIssue<unknown>): string {
  if (type === "min_length") return "is empty";
  const choices = expected?.replace(/^\(|\)$/g, "").split(" | ") ?? [];
  return `should be ${KINDS[type] ?? either(choices)}`;
}

function isEarned({ passed, checks }: Score): boolean {
  return !passed || (checks.length > 0 && checks.every((check) => check.passed && !check.unknown));
}
