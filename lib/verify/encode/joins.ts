/**
 * Taint through joins and filters. A query that keeps a row because one of its values equals a tainted one reveals
 * that value, although it selects it from another table.
 */

import { getOrCreate } from "../../core/collections";
import { must } from "../../core/unreachable";
import type { Call, Expr, From, Query, SourceId } from "../../program/ir/types";
import { columnsUsed, variablesUsed, visitExprs, visitStatements } from "../../program/ir/walk";
import { routineOf } from "../../schema/catalog/lookup";
import type { Routine } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { matchedValueTaint } from "./access-checks";
import { arrayElements } from "./arrays";
import { insideRoutine } from "./body";
import { applyCall } from "./calls";
import { evaluate, holds } from "./expression";
import { matchingScopes, queryRows } from "./query";
import { once } from "./request";
import type { Scope } from "./scope";
import { withRow } from "./scope";
import { TYPE } from "./types";
import type { Tuple, Value } from "./value";
import { anyValue, lazyTuple, tainted, taintOf, truthOf } from "./value";

/** The FROM and WHERE of a select, an update or a delete. */
interface Filtered {
  readonly from: readonly From[];
  readonly where: Expr | null;
}

/** A condition that decides whether the query returns a column's row. */
interface Link {
  readonly condition: Expr;
  readonly column: number;
  /** False for the ON of a query with an outer join, which need not hold of every row that is returned. */
  readonly isCertain: boolean;
}

const linksByQuery = new WeakMap<Filtered, ReadonlyMap<SourceId, readonly Link[]>>();

/** Adds to the rows of a query's sources the taint of the values that they are matched with. */
export function withMatchTaint(query: Filtered, bound: Scope): Scope {
  if (!bound.context.taintSource || bound.inPolicy || bound.seesAll) return bound;
  const links = linksByQuery.get(query) ?? linksOf(query);
  linksByQuery.set(query, links);
  return links.size > 0 ? propagated(links, bound, []) : bound;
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
    const row = must(bound.rows.get(source));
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
        const taint = matchTaint(condition, givers, (expr) => columnsUsed(expr, source).has(column));
        return { column, taint: isCertain || taint === FALSE ? taint : terms.and(taint, holds(condition, bound)) };
      });
    });
    // The other columns say which row was matched. That is allowed where the intent shows part of the tainted row.
    const isWhollyHidden = context.taintSource?.isWhollyHidden ?? TRUE;
    const taintAt = (index: number): Term =>
      terms.or(...flows().map(({ column, taint }) => (column === index ? taint : terms.and(taint, isWhollyHidden))));
    rows.set(
      source,
      mapTuple(row, (value, index) => {
        const taint = taintAt(index);
        // A replay can't recognise a NULL.
        const key = `not null ${value.isNull.id}`;
        if (taint !== FALSE) context.prefer(taint, "tidy", () => terms.implies(taint, terms.not(value.isNull)), key);
        return tainted(context, value, taint);
      }),
    );
  }
  return { ...bound, rows };
}

function mapTuple(row: Tuple, change: (value: Value, index: number) => Value): Tuple {
  return { ...lazyTuple(row.width, (index) => change(row.get(index), index)), isAbsent: row.isAbsent };
}

function linksOf({ from, where }: Filtered): Map<SourceId, Link[]> {
  const links = new Map<SourceId, Link[]>();
  const add = (clause: Expr | null, sources: readonly SourceId[], isCertain: boolean): void => {
    for (const condition of conjunctsOf(clause))
      for (const source of sources)
        for (const column of columnsUsed(condition, source))
          getOrCreate(links, source, () => []).push({ condition, column, isCertain });
  };
  const joins = from.flatMap(joinsIn);
  const isInner = joins.every(({ join }) => join === "inner");
  const isTested = (side: From): boolean =>
    where !== null && sourcesIn(side).some((source) => columnsUsed(where, source).size > 0);
  for (const { join, left, right, on } of joins) {
    // An outer join returns its preserved side with or without a match, unless WHERE then tests the other side.
    if (join === "inner" || isTested(right)) add(on, sourcesIn(left), isInner);
    add(on, sourcesIn(right), isInner);
    if (join === "full" && !isTested(right)) add(on, sourcesIn(left), false);
  }
  add(where, from.flatMap(sourcesIn), true);
  return links;
}

function conjunctsOf(clause: Expr | null): Expr[] {
  if (clause?.kind !== "and") return clause ? [clause] : [];
  const conjuncts = clause.operands.flatMap(conjunctsOf);
  // Two bounds by the same value, as in `a between b and b`, are a match.
  const isBoundAbove = ({ args }: Call): boolean =>
    conjuncts.some(
      (other) =>
        other.kind === "call" && other.operator === "<=" && JSON.stringify(other.args) === JSON.stringify(args),
    );
  return conjuncts.map((one) =>
    one.kind === "call" && one.operator === ">=" && isBoundAbove(one) ? { ...one, operator: "=" } : one,
  );
}

function joinsIn(from: From): Extract<From, { kind: "join" }>[] {
  return from.kind === "join" ? [...joinsIn(from.left), ...joinsIn(from.right), from] : [];
}

export function sourcesIn(from: From): SourceId[] {
  return from.kind === "join" ? [...sourcesIn(from.left), ...sourcesIn(from.right)] : [from.source];
}

/** Whether an expression mentions the value that taint is being passed to. */
type ReceiverTest = (expr: Expr) => boolean;

/** Operators that hold when one operand is the other, or a part of it. */
const MATCHING_OPERATORS: ReadonlySet<string> = new Set([
  "=",
  "@>",
  "<@",
  "&&",
  "?",
  "?|",
  "?&",
  "~~",
  "~~*",
  "~",
  "~*",
  "^@",
]);
/** `(select count(*) …) > 0` is another way to write EXISTS. */
const COUNTING_OPERATORS: ReadonlySet<string> = new Set([">", ">=", "<>"]);
const MAX_HELPER_DEPTH = 6;

/** Given that a condition is TRUE, holds when that rests on a match between the receiver and a tainted value. */
export function matchTaint(condition: Expr, scope: Scope, isReceiver: ReceiverTest): Term {
  const { context } = scope;
  const { terms } = context;
  if (!isReceiver(condition)) return FALSE;
  const within = (part: Expr): Term => matchTaint(part, scope, isReceiver);
  const ifTrue = (part: Expr): Term => {
    const taint = within(part);
    return taint === FALSE ? FALSE : terms.and(taint, holds(part, scope));
  };

  switch (condition.kind) {
    case "and":
      return terms.or(...condition.operands.map(within));
    case "or":
    case "coalesce":
      return terms.or(...condition.operands.map(ifTrue));
    case "case":
      return terms.or(
        ...[...condition.arms.flatMap(({ when, result }) => [when, result]), condition.otherwise].map(ifTrue),
      );
    case "is":
      return condition.test === "true" ? within(condition.operand) : FALSE;
    case "not": {
      const { operand } = condition;
      if (operand.kind === "not") return within(operand.operand);
      if (operand.kind === "distinct") return within(operand.equals);
      if (operand.kind === "call" && operand.operator === "<>") return operandsTaint(operand, scope, isReceiver);
      if (operand.kind === "query-test" && operand.all)
        return within({ ...operand, all: false, test: { kind: "not", type: TYPE.bool, operand: operand.test } });
      if (operand.kind === "array-test" && operand.all && operand.test.operator === "<>")
        return operandsTaint(operand.test, scope, isReceiver);
      return operand.kind === "is" && operand.test === "null" ? within(operand.operand) : FALSE;
    }
    case "array-test":
      return condition.all || !MATCHING_OPERATORS.has(condition.test.operator ?? "")
        ? FALSE
        : arrayTaint(condition.test, scope, isReceiver);
    case "exists":
    case "scalar":
      return subqueryTaint(condition.query, scope, isReceiver);
    case "query-test": {
      if (condition.all || !maySeeTaint(condition, scope)) return FALSE;
      const { query, source, test } = condition;
      const matches = (row: Tuple): Term => {
        const inner = withRow(scope, source, row);
        const taint = matchTaint(test, inner, isReceiver);
        return taint === FALSE ? FALSE : terms.and(taint, holds(test, inner));
      };
      return terms.or(queryRows(query, scope)(matches, context.exists), subqueryTaint(query, scope, isReceiver));
    }
    case "call": {
      const routine = routineOf(context.catalog, condition.routine);
      if (routine.origin === "app") return helperTaint(routine, condition, scope, isReceiver);
      const operator = condition.operator ?? "";
      const subqueries = condition.args.filter((arg) => arg.kind === "scalar" || arg.kind === "call");
      if (MATCHING_OPERATORS.has(operator))
        return terms.or(operandsTaint(condition, scope, isReceiver), ...subqueries.map(within));
      return COUNTING_OPERATORS.has(operator) && condition.args[0]?.kind === "scalar"
        ? within(condition.args[0])
        : FALSE;
    }
    default:
      return FALSE;
  }
}

function operandsTaint({ args }: Call, scope: Scope, isReceiver: ReceiverTest): Term {
  const [receiver, giver] = [args.find(isReceiver), args.find((arg) => !isReceiver(arg))];
  if (!receiver || !giver || !maySeeTaint(giver, scope)) return FALSE;
  return matchedValueTaint(evaluate(giver, scope), () => evaluate(receiver, scope), scope.context);
}

function arrayTaint(test: Call, scope: Scope, isReceiver: ReceiverTest): Term {
  const { context } = scope;
  const [left, array] = [must(test.args[0]), must(test.args[1])];
  if (isReceiver(array) || !maySeeTaint(array, scope)) return operandsTaint(test, scope, isReceiver);
  const receiver = evaluate(left, scope);
  return arrayElements(context, evaluate(array, scope))((element) => {
    const taint = matchedValueTaint(element, () => receiver, context);
    if (taint === FALSE) return FALSE;
    return context.terms.and(taint, truthOf(context, applyCall(test, [receiver, element], scope).value).isTrue);
  }, context.exists);
}

/** Holds when a subquery has a row that it matches with the receiver, by a tainted value. */
function subqueryTaint(query: Query, scope: Scope, isReceiver: ReceiverTest): Term {
  const { context } = scope;
  const { terms } = context;
  if (query.kind === "union")
    return terms.or(...[query.left, query.right].map((side) => subqueryTaint(side, scope, isReceiver)));
  if (query.kind !== "select" || !maySeeTaint(query, scope)) return FALSE;
  const conditions = [...query.from.flatMap(joinsIn).map(({ on }) => on), query.where].flatMap(conjunctsOf);
  const answers = query.grouping ? [] : query.outputs.filter(({ type }) => type === TYPE.bool);
  return matchingScopes({ ...query, grouping: null }, scope)((bound) => {
    const matches = [...conditions, ...answers].map((condition) => {
      const taint = matchTaint(condition, bound, isReceiver);
      return taint === FALSE ? FALSE : terms.and(taint, holds(condition, bound));
    });
    return terms.or(...matches);
  }, context.exists);
}

/** The same for a function that is given the receiver. Any condition or query in its body may decide its result. */
function helperTaint(routine: Routine, call: Call, scope: Scope, isReceiver: ReceiverTest): Term {
  const { context } = scope;
  const { terms } = context;
  const body = context.schema.program.bodies.get(routine.oid);
  const isTooDeep = scope.expanding.includes(routine.oid) || scope.expanding.length > MAX_HELPER_DEPTH;
  if (!body || isTooDeep || !maySeeTaint(call, scope)) return FALSE;

  const receivers = new Set(call.args.flatMap((arg, slot) => (isReceiver(arg) ? slot : [])));
  const namesReceiver: ReceiverTest = (expr) => [...variablesUsed(expr)].some((slot) => receivers.has(slot));
  const variables = body.variables.map(({ name, type }, slot) => {
    const arg = call.args[slot];
    return arg ? evaluate(arg, scope) : anyValue(context, name, type);
  });
  const inner = (): Scope => ({ ...insideRoutine(routine, scope), variables: [...variables] });
  const taints: Term[] = [];
  visitStatements(body.statements, (statement) => {
    if (statement.kind === "select") taints.push(subqueryTaint(statement.query, inner(), namesReceiver));
    const expr = statement.kind === "if" ? statement.condition : "value" in statement ? statement.value : null;
    if (!expr) return;
    // The body may test for a match, or return early where there is none.
    const positive = expr.kind === "not" && expr.operand.kind === "exists" ? expr.operand : expr;
    const taint = matchTaint(positive, inner(), namesReceiver);
    if (taint !== FALSE) taints.push(terms.and(taint, positive.type === TYPE.bool ? holds(positive, inner()) : TRUE));
    if (statement.kind === "assign" && statement.target.field === null && body.statements.includes(statement))
      variables[statement.target.slot] = evaluate(expr, inner());
  });
  return terms.or(...taints);
}

/** A cheap test that spares most conditions a second encoding. */
function maySeeTaint(code: Expr | Query, scope: Scope): boolean {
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
