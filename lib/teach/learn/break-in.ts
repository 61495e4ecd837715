/**
 * Judges a break-in by playing the learner's statements again on the lesson's own schema and rows. The console's
 * database can't be the judge, because the learner may change it as its owner.
 */
import type { Caller } from "../../core/console-state";
import type { EngineContext } from "../../schema/engine-context";
import { type Foul, foulOf, isRequest } from "./fair-play";
import { lessonRequest } from "./schema";
import { scriptOf, switchCallerSql } from "./trial";
import type { Goal, LessonSeed } from "./types";
import { seedOf } from "./users";

/** One statement that was sent in the console. */
export interface SentStatement {
  readonly caller: Caller;
  readonly sql: string;
}

export interface BreakInRequest {
  readonly schema: string;
  readonly setting: LessonSeed;
  readonly goal: Goal;
  /** The console's runs, oldest first. */
  readonly runs: readonly (readonly SentStatement[])[];
}

export interface BreakInResult {
  readonly isIn: boolean;
  /** Why a statement of the last run did not count. */
  readonly foul: Foul | null;
}

/** With `set_config`, a query could switch to another role or token. */
const REVOKE_SET_CONFIG = "revoke execute on function pg_catalog.set_config from public";

export async function judgeBreakIn(engineContext: EngineContext, request: BreakInRequest): Promise<BreakInResult> {
  const { schema, setting, goal, runs } = request;
  const { db } = await engineContext.load(lessonRequest({ schema, intent: "" }));
  const foulIn = ({ caller, sql }: SentStatement): Foul | null =>
    foulOf(caller, setting) ?? (isRequest(sql) ? null : "not-a-request");
  // Append random digits to the secret, so that a query can't pass by returning it as a literal.
  const mark = crypto.getRandomValues(new Uint32Array(2)).join("");
  const seed = goal.kind === "read" ? seedOf(setting).replaceAll(goal.secret, `$&${mark}`) : seedOf(setting);
  const played = [seed, REVOKE_SET_CONFIG];

  for (const [index, move] of runs.flat().entries()) {
    const key = `break-in:${index}`;
    if (foulIn(move) !== null || engineContext.supervision.abandoned.has(key)) continue;
    engineContext.supervision.onActivity({ key, stage: "replaying", label: "Judging the break-in" });
    const step = [switchCallerSql(move.caller), move.sql];
    const check = goal.kind === "write" ? ["reset role", `select (${goal.stored}) as stored`] : [];
    const outcome = await db.trial(scriptOf([...played, ...step, ...check]));
    if (!outcome.ok) continue;
    const isIn = goal.kind === "write" ? outcome.rows[0]?.stored === "t" : JSON.stringify(outcome.rows).includes(mark);
    if (isIn) return { isIn, foul: null };
    played.push(...step);
  }
  return { isIn: false, foul: runs.at(-1)?.map(foulIn).find(Boolean) ?? null };
}
