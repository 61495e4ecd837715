/** A sequence, a session's setting, a cursor and a temporary table outlast the step, and other code may read them back. */

import { isAppSetting } from "../../program/ir/hazards";
import type { Expr } from "../../program/ir/types";
import { appRoutines, routineOf } from "../../schema/catalog/lookup";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { OpaqueConstruct } from "./context";
import type { Execution } from "./execution";
import { evaluate } from "./expression";
import { WRITES_UNLISTED } from "./hoist";
import type { Scope } from "./scope";
import { boolean } from "./value";

export function noteLastingValue(run: Execution, name: string, args: readonly Expr[], scope: Scope, guard: Term): void {
  const [target, value, isLocal] = args;
  if (!value || (name !== "setval" && name !== "set_config")) return;
  const setting = name === "set_config" && target?.kind === "constant" ? (target.text?.toLowerCase() ?? "") : null;
  const isFollowed = setting !== null && isAppSetting(setting) && isLocal?.kind === "constant" && isLocal.text === "t";
  if (isFollowed) return;
  const reads = (code: string): boolean =>
    setting === null
      ? /\b(currval|nextval|lastval|last_value)\b/.test(code)
      : code.includes(`current_setting('${setting}'`);
  const { catalog, schema, attacker, taintSource } = run.context;
  const readers = appRoutines(catalog).filter(({ source }) => reads(source?.definition.toLowerCase() ?? ""));
  for (const { oid } of readers) run.context.touched.add(oid);
  if (readers.length === 0) return;
  const left = run.noteEscape(guard, evaluate(value, scope), setting ? `the setting ${setting}` : "a sequence");
  // Other users share a sequence, and through the API's pool a session too.
  const isShared = taintSource?.isDeclared && (setting === null || schema.platform === "supabase");
  if (left !== FALSE && (isShared || !attacker)) run.copies.push({ guard: left, into: null, effects: WRITES_UNLISTED });
}

/**
 * On plain Postgres, the caller's next statement may fetch from a cursor that a function left open, or select from a
 * temporary table that it granted to them or that they made for it. `taint` is that of one of its opaque statements.
 */
export function noteLeftInSession(run: Execution, guard: Term, taint: Term, { routine }: OpaqueConstruct): void {
  const { schema, catalog } = run.context;
  if (taint === FALSE || routine === null || schema.platform !== "postgres") return;
  const code = routineOf(catalog, routine).source?.text ?? "";
  const opened = [...code.matchAll(/\bopen\s+(\w+)/gi)];
  const leavesCursor = opened.some(([, name]) => !new RegExp(`\\bclose\\s+${name}\\b`, "i").test(code));
  const leavesTable =
    /\btemp(orary)?\s+table\s+if\s+not\s+exists\b/i.test(code) ||
    (/\btemp(orary)?\s+table\b/i.test(code) && /\bgrant\b/i.test(code));
  const place = leavesCursor ? "an open cursor" : leavesTable ? "a temporary table" : null;
  if (place) run.noteEscape(guard, { ...boolean(TRUE), taint }, place);
}
