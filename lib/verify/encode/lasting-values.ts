/** A sequence, a session's setting, a cursor, a temporary table and a secret in Vault outlast the step, and other code may read them back. */

import { getOrCreate } from "../../core/collections";
import { isAppSetting } from "../../program/ir/hazards";
import type { Expr, Query } from "../../program/ir/types";
import { visitExprs } from "../../program/ir/walk";
import { findRelation, routineOf } from "../../schema/catalog/lookup";
import type { Catalog, Routine } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { OpaqueConstruct } from "./context";
import type { Execution } from "./execution";
import { evaluate } from "./expression";
import { generatedValue } from "./generated";
import { isTrusted } from "./read";
import { anyRow, columnOf, makeRow, newRowId } from "./rows";
import type { Scope } from "./scope";
import { boolean, choose, lazyTuple, taintOf } from "./value";

const known = new WeakMap<Expr | Query, boolean>();

/** Effect summaries leave sequences out. */
export function setsSequence(catalog: Catalog, code: Expr | Query): boolean {
  return getOrCreate(known, code, () => {
    let found = false;
    visitExprs(code, (expr) => {
      found ||= expr.kind === "call" && routineOf(catalog, expr.routine).name === "setval";
    });
    return found;
  });
}

export function noteLastingValue(run: Execution, name: string, args: readonly Expr[], scope: Scope, guard: Term): void {
  const [target, value, isLocal] = args;
  if (!value || (name !== "setval" && name !== "set_config")) return;
  const setting = name === "set_config" && target?.kind === "constant" ? (target.text?.toLowerCase() ?? "") : null;
  const isFollowed = setting !== null && isAppSetting(setting) && isLocal?.kind === "constant" && isLocal.text === "t";
  if (isFollowed) return;
  const reads = (code: string): boolean =>
    setting === null ? /\b(currval|lastval|last_value)\b/.test(code) : code.includes(`current_setting('${setting}'`);
  const { catalog } = run.context;
  const readers = [...catalog.routines.values()].filter(
    ({ origin, source }) => origin === "app" && reads(source?.definition.toLowerCase() ?? ""),
  );
  for (const { oid } of readers) run.context.touched.add(oid);
  if (readers.length > 0)
    run.noteEscape(guard, evaluate(value, scope), setting ? `the setting ${setting}` : "a sequence");
}

/** The sandbox's Vault stores nothing, so no replay can confirm a read of what is passed to it. */
export function noteVaultSecret(
  run: Execution,
  routine: Routine,
  args: readonly Expr[],
  scope: Scope,
  guard: Term,
): void {
  const { context } = run;
  const table = findRelation(context.catalog, "vault", "secrets");
  if (!table || isTrusted(scope)) return;
  const values = args.map((arg) => evaluate(arg, scope));
  const taint = taintOf(context, ...values);
  if (taint === FALSE) return;
  const any = anyRow(context, table);
  const isNew = routine.name === "create_secret";
  const columns = lazyTuple(any.width, (index) => {
    const { name, type } = columnOf(table, index);
    const sent =
      values[routine.parameters.findIndex((one) => [`new_${name}`, `secret_${name}`].includes(one.name ?? ""))];
    if (!sent) return isNew && name === "id" ? generatedValue(context, type) : any.get(index);
    // An update keeps the columns for which it is given NULL.
    return isNew || name === "id" ? sent : choose(context, sent.isNull, any.get(index), sent);
  });
  context.tablesWithCopies.add(table.oid);
  const isStored = context.undecidable({ what: "a value that is stored in Vault", location: null, routine: null });
  run.copies.push({
    guard: context.terms.and(guard, taint, isStored),
    into: { table, row: makeRow(newRowId(context, table), FALSE, columns) },
    isDetached: true,
  });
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
