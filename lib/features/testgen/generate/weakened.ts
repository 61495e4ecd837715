/** Weakens a condition by one conjunct. A case that only the weakened condition admits is a near miss. */

import { BOOL_OID, constantExpr } from "../../../program/ir/build";
import { type Expr, OLD, type Query, ROW } from "../../../program/ir/types";
import { visitExprs, walkIr } from "../../../program/ir/walk";
import type { Catalog, Relation } from "../../../schema/catalog/types";

export interface Weakened {
  readonly expr: Expr;
  /** The conjunct that was dropped. */
  readonly without: Expr;
}

/** Each way to leave out one operand of an AND, in subqueries too. */
export function weakenings(expr: Expr): Weakened[] {
  const replaced =
    (operands: readonly Expr[], index: number, rebuild: (operands: Expr[]) => Expr) =>
    ({ expr: other, without }: Weakened): Weakened => ({ expr: rebuild(operands.with(index, other)), without });
  if (expr.kind === "and" || expr.kind === "or") {
    return expr.operands.flatMap((operand, index) => {
      const dropped = expr.kind === "and" ? [{ expr: constantExpr(BOOL_OID, "t"), without: operand }] : [];
      return [...dropped, ...weakenings(operand)].map(
        replaced(expr.operands, index, (operands) => ({ ...expr, operands })),
      );
    });
  }
  if (expr.kind !== "exists" && !(expr.kind === "query-test" && !expr.all)) return [];
  const { query } = expr;
  if (query.kind !== "select" || !query.where) return [];
  return weakenings(query.where).map(({ expr: where, without }) => ({
    expr: { ...expr, query: { ...query, where } satisfies Query },
    without,
  }));
}

/** The columns that a part of `whole` tests, or else the functions that it calls, by name. */
export function subjectsOf(catalog: Catalog, table: Relation, whole: Expr, part: Expr): string[] {
  const sources = new Map([
    [ROW, table],
    [OLD, table],
  ]);
  walkIr(whole, {
    from: (from) => {
      const relation = from.kind === "relation" && catalog.relations.get(from.relation);
      if (relation && from.kind === "relation") sources.set(from.source, relation);
    },
  });
  const [columns, calls] = [new Set<string>(), new Set<string>()];
  visitExprs(part, (expr) => {
    const relation = expr.kind === "column" ? sources.get(expr.source) : undefined;
    const routine = expr.kind === "call" ? catalog.routines.get(expr.routine) : undefined;
    if (routine && routine.origin !== "system") calls.add(`${routine.name}()`);
    if (!relation || expr.kind !== "column") return;
    const owner = expr.source === OLD ? "old." : expr.source === ROW ? "" : `${relation.name}.`;
    columns.add(owner + relation.columns[expr.index]?.name);
  });
  return [...(columns.size > 0 ? columns : calls)];
}
