/** Values that code passes to Vault or to a queue. The sandbox's stand-ins store nothing, so no replay confirms a read. */

import type { Expr } from "../../program/ir/types";
import { reachableCode } from "../../schema/catalog/auth-functions";
import { appRoutines, findRelation } from "../../schema/catalog/lookup";
import { canExecute, canUseSchema } from "../../schema/catalog/privileges";
import type { Relation, Routine } from "../../schema/catalog/types";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";
import type { Execution } from "./execution";
import { evaluate } from "./expression";
import { generatedValue } from "./generated";
import { WRITES_UNLISTED } from "./hoist";
import { isTrusted } from "./read";
import { anyRow, columnOf, makeRow, newRowId, type SymbolicRow } from "./rows";
import type { Scope } from "./scope";
import { choose, lazyTuple, taintOf, type Value } from "./value";

export function noteStoredInExtension(
  run: Execution,
  routine: Routine,
  args: readonly Expr[],
  scope: Scope,
  guard: Term,
): void {
  const { context } = run;
  const values = args.map((arg) => evaluate(arg, scope));
  const taint = taintOf(context, ...values);
  if (taint === FALSE || isTrusted(scope)) return;
  const isStored = (what: string, reader?: Routine): Term =>
    context.terms.and(
      guard,
      taint,
      context.undecidable({ what, location: reader?.location ?? null, routine: reader?.oid ?? null }),
    );
  const table = routine.schema === "vault" ? findRelation(context.catalog, "vault", "secrets") : undefined;
  if (table) {
    context.tablesWithCopies.add(table.oid);
    const into = { table, row: secretRow(context, table, routine, values) };
    run.copies.push({ guard: isStored("a value that is stored in Vault"), into, isDetached: true });
    return;
  }
  const reader = queueReader(context);
  if (reader)
    run.copies.push({ guard: isStored("a queued message that is read", reader), into: null, effects: WRITES_UNLISTED });
}

function secretRow(context: EncodingContext, table: Relation, routine: Routine, args: readonly Value[]): SymbolicRow {
  const any = anyRow(context, table);
  const isNew = routine.name === "create_secret";
  const columns = lazyTuple(any.width, (index) => {
    const { name, type } = columnOf(table, index);
    const sent = args[routine.parameters.findIndex((one) => one.name?.replace(/^(new|secret)_/, "") === name)];
    if (!sent) return isNew && name === "id" ? generatedValue(context, type) : any.get(index);
    // An update keeps the columns for which it is given NULL.
    return isNew || name === "id" ? sent : choose(context, sent.isNull, any.get(index), sent);
  });
  return makeRow(newRowId(context, table), FALSE, columns);
}

/** A function that a caller may run, and that takes messages from a queue. */
function queueReader(context: EncodingContext): Routine | undefined {
  const { catalog, trusted } = context.schema;
  const roles = ["anon", "authenticated", (context.attacker ?? context).caller].filter((one) => catalog.roles.has(one));
  const readers = appRoutines(catalog).filter((routine) =>
    /\bpgmq"?\."?(read|pop|set_vt|[qa]_)/i.test(reachableCode(catalog, routine)),
  );
  for (const { oid } of readers) context.touched.add(oid);
  return readers.find(
    (routine) =>
      !trusted.has(routine.oid) &&
      roles.some((role) => canUseSchema(catalog, role, routine.schema) && canExecute(catalog, role, routine)),
  );
}
