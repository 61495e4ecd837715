/**
 * Taint through joins and filters. A query that keeps a row because one of its values equals a tainted one reveals
 * that value, although it selects it from another table.
 */

import { getOrCreate } from "../../core/collections";
import type { Expr, From, Select, SourceId, Write } from "../../program/ir/types";
import { columnsUsed, visitExprs } from "../../program/ir/walk";
import { routineOf } from "../../schema/catalog/lookup";
import type { Catalog } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import {
  aggregatedTests,
  conjunctsOf,
  entriesIn,
  hasRowAnyway,
  hasRowsTest,
  havingTests,
  high,
  joinsIn,
  matched,
  matchedOperands,
  matchTaint,
  taintIfSo,
} from "./matches";
import { allParts, mayShowMatch } from "./polarity";
import { once } from "./request";
import type { Scope } from "./scope";
import { withRow } from "./scope";
import { familyOf } from "./types";
import type { Tuple, Value } from "./value";
import { lazyTuple, tainted, taintOf } from "./value";

/** The FROM and WHERE of a select, an update or a delete. */
export interface Filtered {
  readonly from: readonly From[];
  readonly where: Expr | null;
  readonly grouping?: Select["grouping"];
  readonly outputs?: readonly Expr[];
}

/** A condition that decides whether the query returns a column's row. */
interface Link {
  readonly condition: Expr;
  readonly column: number;
  /** False where it need not hold of every row that is returned, as for the ON of a query with an outer join. */
  readonly isCertain: boolean;
}

interface Links {
  readonly bySource: ReadonlyMap<SourceId, readonly Link[]>;
  /** The columns of subqueries and views that must be high. Each may stand for a match that is made inside. */
  readonly tested: readonly { readonly source: SourceId; readonly index: number }[];
}

const knownLinks = new WeakMap<Filtered | Expr, Links>();

function linksOf(key: Filtered | Expr, find: () => Links): Links {
  const links = knownLinks.get(key) ?? find();
  knownLinks.set(key, links);
  return links;
}

/** Adds to the rows of a query's sources the taint of the values that they are matched with. */
export function withMatchTaint(query: Filtered, bound: Scope): Scope {
  const { context, inPolicy, seesAll } = bound;
  if (!context.taintSource || inPolicy || seesAll) return bound;
  const links = linksOf(query, () =>
    findLinks(context.catalog, query, conjunctsOf(query.where), havingTests(query.grouping?.having ?? null), true),
  );
  return withLinks(links, { ...bound, filtered: query });
}

/**
 * The same for a condition that picks among the rows which the query has kept: a CASE, a FILTER, or one of its outputs
 * that an outer query tests. The scope is returned as it is if the condition can't stand for a match.
 */
export function assumingHigh(condition: Expr, scope: Scope): Scope {
  const { filtered, context } = scope;
  if (!filtered || scope.inPolicy || scope.seesAll) return scope;
  const links = linksOf(condition, () => {
    const tests = [condition, ...aggregatedTests(high(condition)), ...windowedTests(condition)];
    const relevant = tests.filter((test) => mayStandForMatch(context.catalog, filtered.from, test));
    return findLinks(context.catalog, filtered, [], relevant, false);
  });
  return withLinks(links, scope);
}

const negations = new WeakMap<Expr, Expr>();

/** As `assumingHigh`, for the later arms of a CASE. */
export function assumingLow(condition: Expr, scope: Scope): Scope {
  if (!scope.filtered) return scope;
  const negate = (): Expr => ({ kind: "not", type: condition.type, operand: condition });
  return assumingHigh(getOrCreate(negations, condition, negate), scope);
}

const returnedFilters = new WeakMap<Write, Filtered>();

/** RETURNING shows which rows an update or a delete has matched. */
export function withReturnedMatches(write: Write, scope: Scope): Scope {
  if (write.kind === "insert" || write.returning.length === 0) return scope;
  const asSelect = (): Filtered => ({ from: write.from, where: write.where, outputs: write.returning });
  return withMatchTaint(getOrCreate(returnedFilters, write, asSelect), scope);
}

/** A count over a window says what a count over a group does. */
function windowedTests(condition: Expr): readonly Expr[] {
  return condition.kind === "opaque" && condition.gap.window ? condition.gap.inputs : [];
}

/** A cheap test that spares most CASEs and outputs all further work. */
function mayStandForMatch(catalog: Catalog, from: readonly From[], test: Expr): boolean {
  const optional = from.flatMap(joinsIn).flatMap(({ join, right }) => (join === "inner" ? [] : sourcesIn(right)));
  const derived = from.flatMap(entriesIn).flatMap(({ kind, source }) => (kind === "relation" ? [] : source));
  return allParts(high(test)).some((part) => {
    const { expr, isHigh } = part;
    if (expr.kind === "column") return mayShowMatch(part) && [...optional, ...derived].includes(expr.source);
    if (expr.kind === "call" && routineOf(catalog, expr.routine).origin === "app") return mayShowMatch(part);
    const operands = matchedOperands(catalog, expr.kind === "array-test" ? { expr: expr.test, isHigh } : part);
    return "query" in expr || (operands?.every(({ kind }) => kind !== "constant") ?? false);
  });
}

function withLinks({ bySource, tested }: Links, bound: Scope): Scope {
  const { context } = bound;
  let scope = bound;
  for (const { source, index } of tested) {
    const row = scope.rows.get(source);
    const inner = row?.whereHigh?.(index);
    if (!row || !inner) continue;
    const withMatch = (value: Value, at: number): Value => tainted(context, value, taintOf(context, inner.get(at)));
    scope = withRow(scope, source, mapTuple(row, withMatch));
  }
  return bySource.size > 0 ? propagated(bySource, scope, []) : scope;
}

/** `receivers` are the sources that taint is being passed to. They give none, so that it never flows back to its row. */
function propagated(
  links: ReadonlyMap<SourceId, readonly Link[]>,
  bound: Scope,
  receivers: readonly SourceId[],
): Scope {
  const { context } = bound;
  const { terms } = context;
  const rows = new Map(bound.rows);
  for (const [source, own] of links) {
    const row = bound.rows.get(source);
    if (!row) continue;
    if (receivers.includes(source)) {
      rows.set(
        source,
        mapTuple(row, (value) => ({ ...value, taint: FALSE })),
      );
      continue;
    }
    const flows = once(() => {
      const givers = propagated(links, bound, [...receivers, source]);
      return own.map(({ condition, column, isCertain }) => {
        const isReceiver = (expr: Expr): boolean => columnsUsed(expr, source).has(column);
        return { column, taint: (isCertain ? matchTaint : taintIfSo)(high(condition), givers, isReceiver) };
      });
    });
    // The other columns say which row was matched. That is allowed where the intent shows part of the tainted row.
    const taintsWholeMatch = context.taintSource?.taintsWholeMatch ?? TRUE;
    const taintAt = (index: number, { type }: Value): Term => {
      const namesRow = context.taintSource?.taintsMatchedTexts && familyOf(context.catalog, type) === "text";
      return terms.or(
        ...flows().map(({ column, taint }) =>
          column === index || namesRow ? taint : terms.and(taint, taintsWholeMatch),
        ),
      );
    };
    rows.set(
      source,
      mapTuple(row, (value, index) => matched(context, value, taintAt(index, value))),
    );
  }
  return { ...bound, rows };
}

function mapTuple(row: Tuple, change: (value: Value, index: number) => Value): Tuple {
  const { isAbsent, whereHigh } = row;
  return { ...lazyTuple(row.width, (index) => change(row.get(index), index)), isAbsent, whereHigh };
}

/** Every row that is kept passes the `certain` tests, and some pass the `possible` ones. */
function findLinks(
  catalog: Catalog,
  { from, outputs = [] }: Filtered,
  certain: readonly Expr[],
  possible: readonly Expr[],
  hasInnerJoins: boolean,
): Links {
  const bySource = new Map<SourceId, Link[]>();
  const add = (conditions: readonly Expr[], sources: readonly SourceId[], isCertain: boolean): void => {
    for (const condition of conditions)
      for (const source of sources)
        for (const column of columnsUsed(condition, source))
          getOrCreate(bySource, source, () => []).push({ condition, column, isCertain });
  };
  const tests = [...certain, ...possible];
  const [joins, all] = [from.flatMap(joinsIn), from.flatMap(sourcesIn)];
  const isInner = joins.every(({ join }) => join === "inner");
  const isTested = (side: From): boolean =>
    tests.some((test) => sourcesIn(side).some((source) => columnsUsed(test, source).size > 0));
  // The query may also return a row that it doesn't bind: an outer query's, or the target of a write.
  const outer = new Set<SourceId>();
  for (const output of outputs)
    visitExprs(output, (expr) => "source" in expr && !all.includes(expr.source) && outer.add(expr.source));
  for (const { join, left, right, on } of joins) {
    if (hasInnerJoins && join === "inner") add(conjunctsOf(on), [...outer], isInner);
    // An outer join returns its preserved side with or without a match, unless the other side is then tested.
    if (join === "inner" ? hasInnerJoins : isTested(right)) add(conjunctsOf(on), sourcesIn(left), isInner);
    if (hasInnerJoins) add(conjunctsOf(on), sourcesIn(right), isInner);
    if (hasInnerJoins && join === "full" && !isTested(right)) add(conjunctsOf(on), sourcesIn(left), false);
  }
  add(certain, [...all, ...outer], true);
  add(possible, [...all, ...outer], false);

  const tested = tests
    .flatMap((test) => allParts(high(test)))
    .filter(mayShowMatch)
    .flatMap(({ expr }) => (expr.kind === "column" && all.includes(expr.source) ? expr : []));
  const optional = joins.flatMap(({ join, right }) => (join === "inner" ? [] : sourcesIn(right)));
  for (const entry of from.flatMap(entriesIn)) {
    const test = hasRowsTest(catalog, entry);
    if (!test) continue;
    // A lateral subquery or call filters the rows before it, unless it gives a row whether or not it finds one.
    const { source } = entry;
    const isScalar = test.kind === "call" && !routineOf(catalog, test.routine).returnsSet;
    const keepsAll = optional.includes(source) || isScalar || (entry.kind === "query" && hasRowAnyway(entry.query));
    if (keepsAll ? tested.some((column) => column.source === source) : hasInnerJoins)
      add([test], all.slice(0, all.indexOf(source)), true);
  }
  return { bySource, tested };
}

export function sourcesIn(from: From): SourceId[] {
  return entriesIn(from).map(({ source }) => source);
}
