/** The stored columns whose values a stranger can choose. Code that reads one acts on their input, though a step later. */

import { must } from "../../core/unreachable";
import { columnsRead, type IrNode, WHOLE_ROW } from "../../program/ir/walk";
import { relationOf, tableName } from "../../schema/catalog/lookup";
import type { Relation } from "../../schema/catalog/types";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import { comesFromInput } from "../encode/origins";
import { columnOf } from "../encode/rows";
import { namesCaller } from "../encode/session";
import { writesOf } from "../encode/state";
import { same } from "../encode/value";
import { writersOf } from "../inferred/footholds";
import { ordinaryRows, strangerMaySatisfy } from "../inferred/stranger";
import type { EntryPoint } from "../routes/entry-points";
import type { VerificationCondition } from "../solve";
import { budgetOf } from "./budget";
import { newContext } from "./condition";
import { memoized } from "./memo";
import { encodeSetup } from "./setup";
import type { Analysis } from "./types";

/** Which steps may store the value: any that a user takes, or only their sign-up and the changes of their account. */
type StoredBy = "any step" | "account";

function isChosenColumn(analysis: Analysis, table: Relation, column: number, by: StoredBy = "any step"): boolean {
  const { intent } = analysis;
  if (tableName(table) === "auth.users") return columnOf(table, column).name === "raw_user_meta_data";
  if (table.origin !== "app" || intent.trusted.writes.has(table.oid)) return false;
  const mayStore = ({ kind, effects }: EntryPoint): boolean => {
    const writes = writesOf(effects, table);
    return (
      (by === "any step" || kind === "account") && writes !== undefined && (writes.insert || writes.update.has(column))
    );
  };
  return memoized(analysis, `chosen by ${by} ${table.oid} ${column}`, () => ({
    is: intent.callers.roles.some((role) =>
      writersOf(analysis, new Set([table.oid]), role)
        .filter(mayStore)
        .some((writer) =>
          strangerMaySatisfy(() => storesInput(analysis, writer, role, table, column), ordinaryRows(table)),
        ),
    ),
  })).is;
}

/** Whether a term is computed from such a column, or from a row that is found by one. */
export function restsOnChosenColumn(analysis: Analysis, context: EncodingContext, start: Term, by?: StoredBy): boolean {
  const isChosen = (term: Term): boolean => {
    const meaning = context.meaningOf(term);
    return meaning?.kind === "column" && isChosenColumn(analysis, meaning.relation, meaning.index, by);
  };
  return context.find(start, isChosen) !== undefined;
}

/** Whether some code reads such a column from a table. */
export function readsChosenColumn(analysis: Analysis, code: IrNode): boolean {
  return columnsRead(code).some(([oid, columns]) => {
    const table = relationOf(analysis.schema.catalog, oid);
    const read = columns.has(WHOLE_ROW) ? table.columns.keys() : columns;
    return [...read].some((column) => isChosenColumn(analysis, table, column));
  });
}

/** A column that must hold the caller's own id, or keep its value, is not theirs to choose. */
function storesInput(
  analysis: Analysis,
  writer: EntryPoint,
  role: string,
  table: Relation,
  column: number,
): VerificationCondition {
  const context = budgetOf(analysis).building("shared", () => newContext(analysis, role, [table]));
  const { terms } = context;
  const { steps, succeeds } = encodeSetup(context, [writer], { next: [] });
  const stores = must(steps[0]).run.rowEffects.map(({ guard, table: written, old, defaults, new: row }) => {
    if (written !== table || !row) return FALSE;
    const [value, before] = [row.get(column), (old ?? defaults)?.get(column)];
    const isUsual = terms.or(value.isNull, namesCaller(context, value), before ? same(context, before, value) : FALSE);
    return terms.and(guard, comesFromInput(context, value.term), terms.not(isUsual));
  });
  return { context, formula: terms.and(succeeds, terms.or(...stores)) };
}
