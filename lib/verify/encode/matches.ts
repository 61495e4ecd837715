/** Whether a condition rests on a match between a tainted value and another, which is then known to be equal to it. */

import { must } from "../../core/unreachable";
import type { Call, Expr, From, Query } from "../../program/ir/types";
import { childrenOf, visitExprs } from "../../program/ir/walk";
import { routineOf } from "../../schema/catalog/lookup";
import type { Catalog } from "../../schema/catalog/types";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { matchedValueTaint } from "./access-checks";
import { arrayElements } from "./arrays";
import { applyCall } from "./calls";
import type { EncodingContext } from "./context";
import { evaluate, holds } from "./expression";
import { gapTaint } from "./gaps";
import { helperTaint } from "./helper-matches";
import type { Polarized } from "./polarity";
import { allParts, partsOf } from "./polarity";
import { matchingScopes, queryRows } from "./query";
import { once } from "./request";
import type { Scope } from "./scope";
import { withRow } from "./scope";
import { TYPE } from "./types";
import type { Tuple, Value } from "./value";
import { same, tainted, taintOf, truthOf, valuesOf } from "./value";

/** Whether an expression mentions the value that taint is being passed to. */
export type ReceiverTest = (expr: Expr) => boolean;

/** Operators and functions of Postgres that are high when one operand is the other, or a part of it. */
const MATCHING = /^(=|@>|<@|&&|\?[|&]?|~~?\*?|\^@|@@|\w+_?eq|starts_with|strpos|position|array_positions?)$/;

/** The two values that a call finds to match where it goes this way. */
export function matchedOperands(catalog: Catalog, { expr, isHigh }: Polarized): readonly Expr[] | null {
  if (expr.kind !== "call") return null;
  const { name, origin } = routineOf(catalog, expr.routine);
  const [first, second] = expr.args;
  if (origin === "app" || !first || !second) return null;
  if (!(isHigh ? MATCHING.test(expr.operator ?? name) : expr.operator === "<>")) return null;
  const isDifference = first.kind === "call" && first.operator === "-" && second.kind === "constant";
  return isDifference ? first.args : [first, second];
}

/** Given that a condition goes one way, holds when that rests on a match between the receiver and a tainted value. */
export function matchTaint(condition: Polarized, scope: Scope, isReceiver: ReceiverTest): Term {
  const { context } = scope;
  const { terms, catalog } = context;
  const { expr, isHigh } = condition;
  if (!isReceiver(expr)) return FALSE;
  switch (expr.kind) {
    case "array-test": {
      const isMatch = (isHigh || expr.all) && matchedOperands(catalog, { expr: expr.test, isHigh });
      if (!isMatch) return FALSE;
      return isHigh ? arrayTaint(expr.test, scope, isReceiver) : operandsTaint(expr.test.args, scope, isReceiver);
    }
    case "exists":
    case "scalar":
    case "array-of":
      return isHigh || (expr.kind === "scalar" && expr.type === TYPE.bool)
        ? subqueryTaint(expr.query, scope, isReceiver)
        : FALSE;
    case "query-test": {
      if (!(isHigh || expr.all) || !maySeeTaint(expr, scope)) return FALSE;
      const { query, source, test } = expr;
      const matches = (row: Tuple): Term => taintIfSo({ expr: test, isHigh }, withRow(scope, source, row), isReceiver);
      const within = isHigh === expr.all ? FALSE : subqueryTaint(query, scope, isReceiver);
      return terms.or(queryRows(query, scope)(matches, context.exists), within);
    }
    default: {
      const routine = expr.kind === "call" ? routineOf(catalog, expr.routine) : null;
      if (expr.kind === "call" && routine?.origin === "app")
        return helperTaint(routine, expr, isHigh, scope, isReceiver);
      const operands = matchedOperands(catalog, condition);
      return terms.or(
        operands ? operandsTaint(operands, scope, isReceiver) : FALSE,
        ...partsOf(condition).map((part) => (part.isImplied ? matchTaint : taintIfSo)(part, scope, isReceiver)),
      );
    }
  }
}

/** As `matchTaint`, for a condition that need not go that way. */
export function taintIfSo(condition: Polarized, scope: Scope, isReceiver: ReceiverTest): Term {
  const { terms } = scope.context;
  const taint = matchTaint(condition, scope, isReceiver);
  if (taint === FALSE || condition.expr.type !== TYPE.bool) return taint;
  const isTrue = holds(condition.expr, scope);
  return terms.and(taint, condition.isHigh ? isTrue : terms.not(isTrue));
}

export const high = (expr: Expr): Polarized => ({ expr, isHigh: true });

export const existsIn = (query: Query): Expr => ({ kind: "exists", type: TYPE.bool, query });

export function conjunctsOf(clause: Expr | null): Expr[] {
  if (clause?.kind !== "and") return clause ? [clause] : [];
  const conjuncts = clause.operands.flatMap(conjunctsOf);
  // Two bounds by the same value, as in `a between b and b`, are a match.
  const bounds = conjuncts.map(boundsOf);
  const isBoundBothWays = (own: readonly string[] | null): boolean =>
    own !== null && bounds.some((other) => other?.[0] === own[1] && other?.[1] === own[0]);
  return conjuncts.map((one, index) =>
    one.kind === "call" && isBoundBothWays(bounds[index] ?? null) ? { ...one, operator: "=" } : one,
  );
}

/** The lesser and the greater side of `<=` or `>=`, as texts that are equal for equal expressions. */
function boundsOf(expr: Expr): string[] | null {
  if (expr.kind !== "call" || (expr.operator !== "<=" && expr.operator !== ">=")) return null;
  const sides = expr.args.map((arg) => JSON.stringify(arg));
  return expr.operator === "<=" ? sides : sides.reverse();
}

export function joinsIn(from: From): Extract<From, { kind: "join" }>[] {
  return from.kind === "join" ? [...joinsIn(from.left), ...joinsIn(from.right), from] : [];
}

function operandsTaint(args: readonly Expr[], scope: Scope, isReceiver: ReceiverTest): Term {
  // An optional filter, as in `a = coalesce(b, a)`, names the receiver on both sides.
  const giver = args.find((arg) => !isReceiver(arg)) ?? args.find(({ kind }) => kind === "coalesce" || kind === "case");
  const receiver = args.find((arg) => arg !== giver && isReceiver(arg));
  if (!receiver || !giver || !maySeeTaint(giver, scope)) return FALSE;
  const { context } = scope;
  const [theirs, ours] = [evaluate(giver, scope), once(() => evaluate(receiver, scope))];
  const taint = matchedValueTaint(theirs, ours, context);
  // Equal values are the plainest match under any operator.
  if (taint !== FALSE && theirs.term.sort === ours().term.sort)
    context.prefer(
      taint,
      "tidy",
      () => context.terms.implies(taint, same(context, theirs, ours())),
      `equal ${ours().term.id}`,
    );
  return taint;
}

function arrayTaint(test: Call, scope: Scope, isReceiver: ReceiverTest): Term {
  const { context } = scope;
  const [left, array] = [must(test.args[0]), must(test.args[1])];
  if (isReceiver(array) || !maySeeTaint(array, scope)) return operandsTaint(test.args, scope, isReceiver);
  const receiver = evaluate(left, scope);
  return arrayElements(context, evaluate(array, scope))((element) => {
    const taint = matchedValueTaint(element, () => receiver, context);
    if (taint === FALSE) return FALSE;
    return context.terms.and(taint, truthOf(context, applyCall(test, [receiver, element], scope).value).isTrue);
  }, context.exists);
}

/** Holds when a subquery has a row that it matches with the receiver, by a tainted value. */
export function subqueryTaint(query: Query, scope: Scope, isReceiver: ReceiverTest): Term {
  const { context } = scope;
  const { terms } = context;
  if (query.kind === "values" || !maySeeTaint(query, scope)) return FALSE;
  if (query.kind === "opaque") return query.gap.inputs.some(isReceiver) ? gapTaint(query.gap, scope) : FALSE;
  if (query.kind !== "select") {
    const sides = query.kind === "except" ? [query.left] : [query.left, query.right];
    const isCompared = query.kind === "intersect" && isReceiver(existsIn(query));
    return terms.or(
      ...sides.map((side) => subqueryTaint(side, scope, isReceiver)),
      isCompared ? queryRows(query, scope)((row) => taintOf(context, ...valuesOf(row)), context.exists) : FALSE,
    );
  }
  const conditions = [...query.from.flatMap(joinsIn).map(({ on }) => on), query.where].flatMap(conjunctsOf);
  const answers = query.outputs.flatMap((output) =>
    query.grouping ? aggregatedTests(high(output)) : output.type === TYPE.bool ? [output] : [],
  );
  const having = havingTests(query.grouping?.having ?? null);
  const inFrom = query.from.flatMap(entriesIn).flatMap((from) => hasRowsTest(context.catalog, from) ?? []);
  const denials = query.grouping ? [] : answers.map((expr) => ({ expr, isHigh: false }));
  const tests = [...[...conditions, ...answers, ...having, ...inFrom].map(high), ...denials];
  return matchingScopes({ ...query, grouping: null }, scope)(
    (bound) => terms.or(...tests.map((test) => taintIfSo(test, bound, isReceiver))),
    context.exists,
  );
}

/** As `subqueryTaint`, for the matches that decide whether the query has a row at all. */
export function filterTaint(query: Query, scope: Scope, isReceiver: ReceiverTest): Term {
  if (hasRowAnyway(query)) return FALSE;
  return subqueryTaint(query.kind === "select" ? { ...query, outputs: [] } : query, scope, isReceiver);
}

export function hasRowAnyway(query: Query): boolean {
  return query.kind === "select" && query.grouping?.keys.length === 0 && !query.grouping.having;
}

/** A condition that is high when a subquery in FROM, or a function of the app's, finds a row. */
export function hasRowsTest(catalog: Catalog, from: From): Expr | null {
  if (from.kind === "query") return existsIn(from.query);
  if (from.kind !== "function" || from.call.kind !== "call") return null;
  return routineOf(catalog, from.call.routine).origin === "app" ? from.call : null;
}

/** What one row must satisfy for its group to pass a HAVING: the tests in its aggregates, and those of its keys. */
export function havingTests(having: Expr | null): Expr[] {
  const hasAggregate = (expr: Expr): boolean => expr.kind === "aggregate" || childrenOf(expr).some(hasAggregate);
  const ofKeys = (expr: Expr): Expr[] =>
    !hasAggregate(expr) ? [expr] : expr.kind === "and" || expr.kind === "or" ? expr.operands.flatMap(ofKeys) : [];
  return having ? [...aggregatedTests(high(having)), ...ofKeys(having)] : [];
}

/** What one row must satisfy to push the aggregates in a condition the right way: their arguments and filters. */
export function aggregatedTests(condition: Polarized): Expr[] {
  return allParts(condition).flatMap(({ expr, isHigh }) =>
    isHigh && expr.kind === "aggregate" ? childrenOf(expr) : [],
  );
}

export function entriesIn(from: From): Exclude<From, { kind: "join" }>[] {
  return from.kind === "join" ? [...entriesIn(from.left), ...entriesIn(from.right)] : [from];
}

/** A cheap test that spares most conditions a second encoding. */
export function maySeeTaint(code: Expr | Query, scope: Scope): boolean {
  const { context } = scope;
  const { reads, anything } = context.schema.effects.of(code);
  if (anything || reads.has(must(context.taintSource).table.oid)) return true;
  // A table that the step has written may hold a copy.
  if (scope.current.changes.some((change) => change.kind !== "unknown" && reads.has(change.table.oid))) return true;
  let isTainted = scope.current.settings.size > 0;
  visitExprs(code, (expr) => {
    const isBound =
      expr.kind === "column" || expr.kind === "whole-row" ? scope.rows.has(expr.source) : expr.kind === "variable";
    isTainted ||= isBound && taintOf(context, evaluate(expr, scope)) !== FALSE;
  });
  return isTainted;
}

/** Gives a value the taint of a match. A replay can't recognise a NULL, so it prefers one that isn't. */
export function matched(context: EncodingContext, value: Value, taint: Term): Value {
  const { terms } = context;
  const isKnown = (): Term =>
    terms.not(terms.or(...[value, ...(value.fields ? valuesOf(value.fields) : [])].map(({ isNull }) => isNull)));
  if (taint !== FALSE)
    context.prefer(taint, "tidy", () => terms.implies(taint, isKnown()), `not null ${value.isNull.id}`);
  return tainted(context, value, taint);
}
