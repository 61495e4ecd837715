/** Runs a lesson's trials. Each starts from the lesson's rows and is rolled back. */

import type { Caller } from "../../core/console-state";
import { unreachable } from "../../core/unreachable";
import { roleSql, settingsSql } from "../../features/console/callers";
import type { Database, SqlOutcome } from "../../schema/connection";
import type { Expected, LessonSeed, Use } from "./types";
import { lessonCaller, seedOf } from "./users";

/** Puts each semicolon on its own line, because a statement may end in a comment. */
export function scriptOf(statements: readonly string[]): string {
  return statements.join("\n;\n");
}

export function switchCallerSql(caller: Caller): string {
  return `reset role; ${settingsSql(caller, "local")} ${roleSql(caller)}`;
}

/** Null if Postgres answers as the trial says, and otherwise what happened instead. */
export async function mismatchIn(db: Database, setting: LessonSeed, trial: Omit<Use, "does">): Promise<string | null> {
  const setUp = [seedOf(setting), trial.after ?? ""];
  const script = [...setUp, switchCallerSql(lessonCaller(trial, setting)), trial.sql];
  const outcome = await db.trial(scriptOf(script));
  // An error in the set-up must not be taken for the statement's error.
  const prepared = outcome.ok ? outcome : await db.trial(scriptOf(setUp));
  if (!prepared.ok) return `The lesson's rows no longer fit: ${prepared.error.message}.`;
  if (!isAsExpected(outcome, trial.gives)) return `Postgres answered: ${textOf(outcome, trial.gives)}.`;
  if (trial.leaves === undefined) return null;
  const checks = ["set constraints all immediate", "reset role", `select (${trial.leaves}) as holds`];
  const left = await db.trial(scriptOf([...script, ...checks]));
  return left.ok && left.rows[0]?.holds === "t"
    ? null
    : `Postgres answered ${textOf(outcome, trial.gives)}, but the rows aren't as the statement should leave them.`;
}

function rowsIn(outcome: SqlOutcome & { ok: true }): string[] {
  return outcome.rows.map((row) =>
    Object.values(row)
      .map((value) => value ?? "NULL")
      .join(" | "),
  );
}

function isAsExpected(outcome: SqlOutcome, expected: Expected): boolean {
  switch (expected.kind) {
    case "rows":
      return outcome.ok && JSON.stringify(rowsIn(outcome).sort()) === JSON.stringify(expected.rows.toSorted());
    case "status":
      return outcome.ok && outcome.status === expected.status;
    case "error":
      return !outcome.ok && outcome.error.code === expected.code && outcome.error.message.includes(expected.saying);
    default:
      return unreachable(expected);
  }
}

function textOf(outcome: SqlOutcome, expected: Expected): string {
  if (!outcome.ok) return outcome.error.message;
  return expected.kind === "rows" ? rowsIn(outcome).join("; ") || "no rows" : outcome.status;
}
