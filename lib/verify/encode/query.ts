import { must, unreachable } from "../../core/unreachable";
import type { Expr, Query, Select } from "../../program/ir/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { withAggregates } from "./aggregates";
import { hasLooseCollations, less, notDistinct } from "./compare";
import type { EncodingContext } from "./context";
import { evaluate, holds } from "./expression";
import { bindAll, bindSingle } from "./from";
import { gapRows } from "./gaps";
import { assumingHigh, assumingLow, withMatchTaint } from "./joins";
import { isPeriod } from "./periods";
import { type Picked, pick } from "./pick";
import type { Scope } from "./scope";
import { familyOf, sortOf, TYPE } from "./types";
import {
  chooseTuple,
  lazyTuple,
  nullOf,
  nullWhen,
  plainValue,
  type SymbolicSet,
  same,
  type Tuple,
  tainted,
  taintOf,
  type Value,
  valuesOf,
} from "./value";

function tuple(exprs: readonly Expr[], scope: Scope): Tuple {
  return lazyTuple(exprs.length, (index) => evaluate(must(exprs[index]), scope));
}

/** The rows of a query, as a set. LIMIT, OFFSET, DISTINCT ON and opaque parts are over-approximated. */
export function queryRows(query: Query, scope: Scope): SymbolicSet<Tuple> {
  const { context } = scope;
  const { terms } = context;
  switch (query.kind) {
    case "select":
      return selectedRows(query, scope);
    case "values":
      return (test) => terms.or(...query.rows.map((row) => test(tuple(row, scope))));
    case "union": {
      const [left, right] = [queryRows(query.left, scope), queryRows(query.right, scope)];
      return (test, via) => terms.or(left(test, via), right(test, via));
    }
    case "intersect":
    case "except": {
      const [left, right] = [queryRows(query.left, scope), queryRows(query.right, scope)];
      const inRight = (row: Tuple): Term => right((other) => sameTuple(context, row, other), context.exists);
      if (query.kind === "except")
        return (test, via) => left((row) => terms.and(terms.not(inRight(row)), test(row)), via);
      // A row of an intersection is as much the right side's as the left's.
      const ofBoth = (row: Tuple): Tuple =>
        lazyTuple(row.width, (index) => {
          const isTainted = (other: Tuple): Term =>
            terms.and(taintOf(context, other.get(index)), sameTuple(context, row, other));
          return tainted(context, row.get(index), context.taintSource ? right(isTainted, context.exists) : FALSE);
        });
      return (test, via) => left((row) => terms.and(inRight(row), test(ofBoth(row))), via);
    }
    case "opaque":
      return gapRows(query.gap, query.types, scope);
    default:
      return unreachable(query);
  }
}

function sameTuple(context: EncodingContext, a: Tuple, b: Tuple): Term {
  return context.terms.and(...valuesOf(a).map((value, index) => notDistinct(context, value, b.get(index))));
}

export function hasRows(query: Query, scope: Scope): Term {
  const keepsOne = query.kind === "select" && query.keeps !== "any";
  return (keepsOne ? matchingScopes(query, scope) : queryRows(query, scope))(() => TRUE, scope.context.exists);
}

/** One scope for each row or group of a select, before LIMIT. */
export function matchingScopes(select: Select, scope: Scope): SymbolicSet<Scope> {
  const windowRows = groupedScopes(select, scope);
  if (!scope.context.taintSource) return windowRows;
  return (test, via) => windowRows((bound) => test({ ...bound, windowRows }), via);
}

function groupedScopes(select: Select, scope: Scope): SymbolicSet<Scope> {
  const { context } = scope;
  const { terms } = context;
  const filtered: SymbolicSet<Scope> = (test, via) =>
    bindAll(select.from, scope)((bound) => {
      const matches = holds(select.where, bound);
      return matches === FALSE ? FALSE : terms.and(matches, test(withMatchTaint(select, bound)));
    }, via);
  const { grouping } = select;
  if (!grouping) return filtered;

  const ofGroup = (group: Scope, test: (group: Scope) => Term): Term =>
    terms.and(holds(grouping.having, group), test(group));
  if (grouping.keys.length === 0) {
    const whole = withAggregates(scope, filtered, select);
    return (test) => ofGroup(whole, test);
  }
  return (test, via) =>
    filtered((leader) => {
      const keys = tuple(grouping.keys, leader);
      const members: SymbolicSet<Scope> = (inner, innerVia) =>
        filtered(
          (member) => terms.and(sameTuple(context, keys, tuple(grouping.keys, member)), inner(member)),
          innerVia,
        );
      return ofGroup(withAggregates(leader, members, select), test);
    }, via);
}

function selectedRows(select: Select, scope: Scope): SymbolicSet<Tuple> {
  const { context } = scope;
  const { terms } = context;
  if (select.keeps === "one") {
    const first = firstRow(select, scope);
    return (test) => (first ? terms.and(first.found, test(first.member)) : FALSE);
  }
  const scopes = matchingScopes(select, scope);
  const isKept = (): Term => (select.keeps === "all" ? TRUE : terms.not(context.freeAtom("cut off")));
  return (test, via) => scopes((bound) => terms.and(isKept(), test(outputsOf(select, bound))), via);
}

function outputsOf(select: Select, scope: Scope): Tuple {
  if (!scope.context.taintSource) return tuple(select.outputs, scope);
  const whereHigh = (index: number): Tuple | null => {
    const output = select.outputs[index];
    const ifHigh = output ? assumingHigh(output, scope) : scope;
    const matched = output?.type === TYPE.bool ? assumingLow(output, ifHigh) : ifHigh;
    return matched === scope ? null : tracedOutputs(select, matched);
  };
  return { ...tracedOutputs(select, scope), whereHigh };
}

/** The period by which a summary is grouped is part of that summary, and so carries no taint. */
function tracedOutputs({ outputs, grouping }: Select, scope: Scope): Tuple {
  if (!grouping) return tuple(outputs, scope);
  return lazyTuple(outputs.length, (index) => {
    const expr = must(outputs[index]);
    const value = evaluate(expr, scope);
    return isPeriod(scope.context.catalog, expr) ? { ...value, taint: FALSE } : value;
  });
}

/** The row of a query that returns at most one. Null if the query may return more. */
export function onlyRow(query: Query, scope: Scope): Picked<Tuple> | null {
  if (query.kind === "values" && query.rows.length === 1)
    return { found: TRUE, member: tuple(must(query.rows[0]), scope) };
  if (query.kind !== "select" || query.keeps === "any") return null;
  const { terms } = scope.context;
  if (query.grouping?.keys.length === 0) {
    const groups: Scope[] = [];
    const found = matchingScopes(query, scope)((group) => (groups.push(group) ? TRUE : FALSE), scope.context.exists);
    return { found, member: tuple(query.outputs, must(groups[0])) };
  }
  const bound = query.grouping ? null : bindSingle(query.from, scope);
  return (
    bound && {
      found: terms.and(bound.found, holds(query.where, bound.member)),
      member: tuple(query.outputs, withMatchTaint(query, bound.member)),
    }
  );
}

/** The first row of a query. Without a total order that is any of them, and two calls need not agree. */
export function firstRow(query: Query, scope: Scope): Picked<Tuple> | null {
  const { context } = scope;
  const { terms } = context;
  const only = onlyRow(query, scope);
  if (only) return only;
  const merge = (condition: Term, a: Tuple, b: Tuple): Tuple => chooseTuple(context, condition, a, b);
  if (query.kind !== "select" || query.keeps === "any") return pick(context, queryRows(query, scope), merge);

  // The first sort key is carried as an extra column. DISTINCT ON may drop the row that sorts first.
  const order = query.keeps === "some" ? undefined : query.orderBy[0];
  const columns = order ? [...query.outputs, order.key] : query.outputs;
  const scopes = matchingScopes(query, scope);
  const rows: SymbolicSet<Tuple> = (test, via) => scopes((bound) => test(tuple(columns, bound)), via);
  const sortsFirst = (row: Tuple): Term => {
    // We don't know a sort key's collation, so texts are left unordered.
    if (!order || !["number", "time", "enum", "bool"].includes(familyOf(context.catalog, order.key.type))) return TRUE;
    const key = row.get(query.outputs.length);
    const ordering = { type: order.key.type, collation: 0 };
    const comesEarlier = (other: Value): Term =>
      terms.or(
        order.nullsFirst
          ? terms.and(other.isNull, terms.not(key.isNull))
          : terms.and(terms.not(other.isNull), key.isNull),
        terms.and(
          terms.not(other.isNull),
          terms.not(key.isNull),
          order.descending ? less(context, key, other, ordering) : less(context, other, key, ordering),
        ),
      );
    return terms.not(rows((other) => comesEarlier(other.get(query.outputs.length)), context.exists));
  };
  const picked = pick(context, rows, merge, sortsFirst);
  return (
    picked && { found: picked.found, member: { width: query.outputs.length, get: (index) => picked.member.get(index) } }
  );
}

/** A scalar subquery. It fails on two rows, so equal subqueries can share one value. */
export function scalarOf(query: Query, scope: Scope): Value {
  const { context } = scope;
  const { terms } = context;
  const type = must(query.types[0]);
  const firstValue = (row: Picked<Tuple> | null): Value =>
    row ? nullWhen(context, terms.not(row.found), row.member.get(0)) : nullOf(context, type);
  const only = onlyRow(query, scope);
  if (only) return firstValue(only);
  const family = familyOf(context.catalog, type);
  const isLimited = query.kind !== "select" || query.keeps !== "all";
  if (isLimited || family === "record" || family === "array" || hasLooseCollations(context))
    return firstValue(firstRow(query, scope));

  const rows = queryRows(query, scope);
  const pattern = context.probe(sortOf(context, type), (placeholder) => {
    const sample = plainValue(type, placeholder, terms.variable(`any null ${context.nesting}`, TRUE.sort));
    const anyTaint = terms.variable(`any taint ${context.nesting}`, TRUE.sort);
    return rows(
      (row) => terms.and(same(context, sample, row.get(0)), terms.iff(anyTaint, taintOf(context, row.get(0)))),
      context.exists,
    );
  });
  return context.cached(`scalar ${type} ${context.nesting} ${pattern.id}`, () => {
    const value = firstValue(firstRow(query, scope));
    const agree = (): Term => terms.not(rows((row) => terms.not(same(context, value, row.get(0))), context.exists));
    if (value.isNull.args.length > 0 || value.isNull.kind === "apply")
      context.prefer(value.isNull, "replayable", agree, `one row ${pattern.id}`);
    return value;
  });
}
