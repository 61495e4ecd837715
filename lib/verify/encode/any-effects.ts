import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { OpaqueCall, RowEffect, WriteCommand } from "./execution";
import type { SymbolicRow } from "./rows";
import { anyRow, makeRow, newRowId, someStoredRow } from "./rows";
import { writesOf } from "./state";
import { lazyTuple, valuesOf } from "./value";
/** The writes to a table that an opaque call's effect summary allows. With `isChosen`, the caller picks their values. */
export function anyRowEffects(
  { guard, effects, scope }: OpaqueCall,
  table: Relation,
  cause: RowEffect["cause"],
  isChosen = false,
): RowEffect[] {
  const { context } = scope;
  const { terms } = context;
  const kinds = writesOf(cause === "cascade" ? effects : context.schema.effects.withoutCascades(effects), table);
  if (!kinds) return [];
  const effect = (command: WriteCommand, when: Term, old: SymbolicRow | null, row: SymbolicRow | null): RowEffect => ({
    guard: terms.and(guard, when),
    command,
    table,
    named: table,
    old,
    new: row,
    proposed: null,
    defaults: null,
    cause,
    follows: null,
    isElevated: true,
    branch: TRUE,
    scope,
  });
  const { row: old, present } = someStoredRow(context, table, "any row");
  const any = anyRow(context, table);
  if (isChosen) for (const { term } of valuesOf(any)) context.callerChosen.add(term);
  const changed = makeRow(
    old.id,
    TRUE,
    lazyTuple(old.width, (index) => (kinds.update.has(index) ? any : old).get(index)),
  );
  return [
    ...(kinds.insert ? [effect("insert", TRUE, null, makeRow(newRowId(context, table), FALSE, any))] : []),
    ...(kinds.update.size > 0 ? [effect("update", present, old, changed)] : []),
    ...(kinds.delete ? [effect("delete", present, old, null)] : []),
  ];
}
