import type { Condition, Protection } from "../../program/intent/types";
import { OLD, ROW } from "../../program/ir/types";
import { visitExprs } from "../../program/ir/walk";
import type { Relation } from "../../schema/catalog/types";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { convertByText } from "../encode/casts";
import { type AnalyzedSchema, EncodingContext } from "../encode/context";
import { holds } from "../encode/expression";
import { storedTable } from "../encode/rows";
import { callerScope } from "../encode/scope";
import { INITIAL, type State } from "../encode/state";
import type { Tuple } from "../encode/value";
import { checkSat } from "../solve";

/** Whether a condition of the intent is TRUE. It sees all rows of the state, whatever the policies hide. */
export function permits(
  context: EncodingContext,
  condition: Condition,
  row: Tuple,
  state: State = INITIAL,
  old: Tuple = row,
  settings: State["settings"] = new Map(),
): Term {
  const rows = new Map([
    [ROW, row],
    [OLD, old],
  ]);
  return holds(condition.expr, { ...callerScope(context, { ...state, settings }), seesAll: true, rows });
}

/** An update is permitted on the pair, or else on each of its two rows. */
export function permitsUpdate(
  context: EncodingContext,
  condition: Condition,
  old: Tuple,
  row: Tuple,
  state: State = INITIAL,
): Term {
  if (condition.onPair) return permits(context, condition, row, state, old);
  return context.terms.and(permits(context, condition, old, state), permits(context, condition, row, state));
}

/** `unless` is judged on the row as it was, if there was one. */
export function isExempt(
  context: EncodingContext,
  { unless }: Protection,
  old: Tuple | null,
  row: Tuple,
  state = INITIAL,
): Term {
  if (!unless) return FALSE;
  return permits(context, unless, unless.onPair ? row : (old ?? row), state, old ?? row);
}

/** The row of this id as it was before the caller did anything. */
export function initialRow(context: EncodingContext, table: Relation, id: Term): Tuple {
  return storedTable(context, table).at(id);
}

/** False only if it is proved that the formula can't hold. */
export function mayHold(
  schema: AnalyzedSchema,
  role: string,
  build: (context: EncodingContext) => Term,
  budgetShare = 1,
): boolean {
  const context = new EncodingContext(schema, role, budgetShare);
  return checkSat(() => ({ context, formula: build(context) })).kind !== "proved";
}

/** Whether the casts of a row's own texts succeed. Postgres makes them even where the answer doesn't depend on them. */
export function castsSucceed(context: EncodingContext, { expr }: Condition, row: Tuple): Term {
  const before = context.castsThatSucceed.length;
  visitExprs(expr, (part) => {
    if (part.kind === "convert" && part.via === "io" && part.operand.kind === "column" && part.operand.source === ROW)
      convertByText(context, row.get(part.operand.index), part.type);
  });
  return context.terms.and(...context.castsThatSucceed.splice(before));
}
