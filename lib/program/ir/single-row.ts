/** Statements that a unique key limits to one row, and so don't depend on the order in which Postgres meets the rows. */

import { getOrCreate } from "../../core/collections";
import { must } from "../../core/unreachable";
import { DEFAULT_COLLATION, relationOf, routineOf } from "../../schema/catalog/lookup";
import type { Catalog } from "../../schema/catalog/types";
import { exprsIn } from "./data-flow";
import type { Call, Expr, From, Query, Write } from "./types";
import { columnsUsed, flattened } from "./walk";

/** Whether it can't matter which row a query returns first: it has at most one, or they are all alike. */
export function hasOneAnswer(catalog: Catalog, query: Query): boolean {
  if (query.kind !== "select") return query.kind === "values" && query.rows.length === 1;
  if (query.keeps === "any") return false;
  if (query.grouping) return query.grouping.keys.length === 0;
  if (query.outputs.every(({ kind }) => kind === "constant") && query.keeps !== "some") return true;
  const entries = query.from.flatMap(innerJoined);
  const conditions = [query.where, ...entries.map((entry) => (entry.kind === "join" ? entry.on : null))];
  const equalities = conditions
    .flatMap((condition) => flattened(condition, "and"))
    .filter((expr) => isPlainEquality(catalog, expr));
  let free = entries.filter((entry) => entry.kind !== "join" || entry.join !== "inner");
  for (;;) {
    const sources = free.flatMap((entry) => (entry.kind === "join" ? [] : entry.source));
    const isFixed = (expr: Expr): boolean => sources.every((source) => columnsUsed(expr, source).size === 0);
    const next = free.filter((entry) => !isFoundByKey(catalog, entry, equalities, isFixed));
    if (next.length === free.length) return next.length === 0;
    free = next;
  }
}

const singleRowWrites = new WeakMap<Write, boolean>();

/** Whether an update or a delete finds its row by a unique key. A volatile operand could match each row in turn. */
export function writesOneRow(catalog: Catalog, write: Exclude<Write, { kind: "insert" }>): boolean {
  return getOrCreate(singleRowWrites, write, () => {
    const { source, relation, only, where, from } = write;
    const mayVary = (part: Expr): boolean =>
      part.kind === "opaque" ||
      "query" in part ||
      (part.kind === "call" && routineOf(catalog, part.routine).volatility === "volatile");
    const isFixed = (expr: Expr): boolean => columnsUsed(expr, source).size === 0 && !exprsIn(expr).some(mayVary);
    const equalities = flattened(where, "and").filter((expr) => isPlainEquality(catalog, expr));
    return (
      from.length === 0 && isFoundByKey(catalog, { kind: "relation", source, relation, only }, equalities, isFixed)
    );
  });
}

function innerJoined(from: From): From[] {
  return from.kind === "join" && from.join === "inner"
    ? [...innerJoined(from.left), ...innerJoined(from.right), from]
    : [from];
}

function isPlainEquality(catalog: Catalog, expr: Expr): expr is Call {
  if (expr.kind !== "call" || expr.operator !== "=" || ![0, DEFAULT_COLLATION].includes(expr.collation)) return false;
  const { schema, parameters } = routineOf(catalog, expr.routine);
  return schema === "pg_catalog" && parameters[0]?.type === parameters[1]?.type;
}

/** Whether every column of one of a table's unique keys must equal a value that is already fixed. */
function isFoundByKey(
  catalog: Catalog,
  from: From,
  equalities: readonly Call[],
  isFixed: (expr: Expr) => boolean,
): boolean {
  if (from.kind !== "relation") return false;
  const { kind, children, uniqueKeys } = relationOf(catalog, from.relation);
  const isColumn = (expr: Expr | undefined, index: number | null): boolean =>
    expr?.kind === "column" && expr.source === from.source && expr.index === index;
  const isPinned = (index: number | null): boolean =>
    equalities.some(({ args }) => args.some((arg, side) => isColumn(arg, index) && isFixed(must(args[1 - side]))));
  return (
    kind === "table" &&
    children.length === 0 &&
    uniqueKeys.some((key) => key.plainEquality && !key.deferrable && !key.predicate && key.columns.every(isPinned))
  );
}
