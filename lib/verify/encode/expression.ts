import { must, unreachable } from "../../core/unreachable";
import type { Call, Expr } from "../../program/ir/types";
import { routineOf } from "../../schema/catalog/lookup";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { arrayElements, arrayOfItems, arrayOfSet, convertElements, quantified, subscript } from "./arrays";
import { applyCall } from "./calls";
import { convertByText, relabel } from "./casts";
import { currentTime } from "./clock";
import { less } from "./compare";
import type { EncodingContext } from "./context";
import { translatedBy } from "./disguised-values";
import { builtFlagsTaint, rowFlagsTaint } from "./flags";
import { gapValue } from "./gaps";
import { passedBackTaint } from "./helper-matches";
import { assumingHigh, assumingLow } from "./joins";
import { jsonConstant, jsonGet } from "./json";
import { hasRows, queryRows, scalarOf } from "./query";
import { type Scope, withRow } from "./scope";
import { loginRole, sessionUser } from "./session";
import { sharedTest } from "./shared-results";
import { familyOf } from "./types";
import { uninterpreted } from "./uninterpreted";
import {
  anyValue,
  boolean,
  choose,
  constant,
  fieldOf,
  fromTruth,
  lazyTuple,
  nullOf,
  nullWhen,
  recordValue,
  retyped,
  type SymbolicSet,
  type Truth,
  tainted,
  truthOf,
  type Value,
} from "./value";

export function truth(expr: Expr, scope: Scope): Truth {
  return truthOf(scope.context, evaluate(expr, scope));
}

/** Whether a condition is TRUE. An absent one is. */
export function holds(expr: Expr | null, scope: Scope): Term {
  return expr ? truth(expr, scope).isTrue : TRUE;
}

/**
 * SQL's three-valued logic. Whatever is not exact may take any value, so UNSAT is still a proof.
 *
 * A term that fails may be given any one value: if Postgres evaluates it the statement ends, and if it doesn't the
 * value can't have mattered. A handler that catches the failure is a path of its own (see `body.ts`).
 */
export function evaluate(expr: Expr, scope: Scope): Value {
  const { context } = scope;
  const { terms, catalog } = context;
  context.spend();
  const of = (operand: Expr): Value => evaluate(operand, scope);
  switch (expr.kind) {
    case "constant":
      return context.literals.get(expr) ?? literalValue(context, expr);
    case "column":
      return retyped(context, must(scope.rows.get(expr.source), "a source").get(expr.index), expr.type);
    case "whole-row": {
      const fields = must(scope.rows.get(expr.source), "a source");
      return { ...recordValue(context, expr.type, fields), isNull: fields.isAbsent ?? FALSE };
    }
    case "variable":
      return retyped(context, must(scope.variables[expr.slot], "a variable"), expr.type);
    case "field":
      return fieldOf(context, of(expr.record), expr.index, expr.type);
    case "row":
      return recordValue(
        context,
        expr.type,
        lazyTuple(expr.fields.length, (index) => of(must(expr.fields[index]))),
      );
    case "array":
      return arrayOfItems(context, expr.type, expr.items.map(of));
    case "subscript": {
      const [container, index] = [of(expr.container), of(expr.index)];
      const key = index.literal;
      const isJsonKey = familyOf(catalog, container.type) === "json" && key !== undefined && !/^\s*[-+]?\d+$/.test(key);
      return isJsonKey ? jsonGet(context, container, index) : subscript(context, container, index, expr.type);
    }
    case "and":
    case "or": {
      const parts = expr.operands.map((operand) => truth(operand, scope));
      const [trues, falses] = [parts.map((part) => part.isTrue), parts.map((part) => part.isFalse)];
      return expr.kind === "and"
        ? fromTruth(context, { isTrue: terms.and(...trues), isFalse: terms.or(...falses) })
        : fromTruth(context, { isTrue: terms.or(...trues), isFalse: terms.and(...falses) });
    }
    case "not": {
      const operand = of(expr.operand);
      const { isTrue, isFalse } = truthOf(context, operand);
      return { ...boolean(isFalse, operand.isNull), taint: operand.taint, truth: { isTrue: isFalse, isFalse: isTrue } };
    }
    case "is": {
      const operand = of(expr.operand);
      if (expr.test === "null") return boolean(operand.isNull);
      const { isTrue, isFalse } = truthOf(context, operand);
      return { ...boolean(expr.test === "true" ? isTrue : isFalse), taint: operand.taint };
    }
    case "distinct": {
      const { a, b, areEqual } = equality(expr.equals, scope);
      const either = terms.or(a.isNull, b.isNull);
      return choose(
        context,
        either,
        boolean(terms.not(terms.and(a.isNull, b.isNull))),
        fromTruth(context, { isTrue: areEqual.isFalse, isFalse: areEqual.isTrue }),
      );
    }
    case "nullif": {
      const { a, areEqual } = equality(expr.equals, scope);
      return retyped(context, nullWhen(context, areEqual.isTrue, a), expr.type);
    }
    case "call":
      return scope.results?.get(expr)?.value ?? sharedTest(expr, scope, () => callValue(expr, scope));
    case "convert":
      return convert(context, of(expr.operand), expr);
    case "case": {
      const value = firstMatch(expr, 0, scope);
      const operand = context.taintSource?.isDeclared ? translatedBy(expr) : null;
      return operand ? tainted(context, value, of(operand).taint) : value;
    }
    case "coalesce":
      return firstKnown(expr.operands, expr.type, scope);
    case "least":
    case "greatest":
      return expr.operands.map(of).reduce((best, next) => {
        const ordering = { type: expr.type, collation: expr.collation };
        const beats = expr.kind === "least" ? less(context, next, best, ordering) : less(context, best, next, ordering);
        return choose(context, terms.or(best.isNull, terms.and(terms.not(next.isNull), beats)), next, best);
      });
    case "array-test":
      return sharedTest(expr, scope, () => {
        const [left, array] = [of(must(expr.test.args[0])), of(must(expr.test.args[1]))];
        const test = (element: Value): Value => applyCall(expr.test, [left, element], scope).value;
        return nullWhen(context, array.isNull, quantified(context, expr.all, arrayElements(context, array), test));
      });
    case "exists":
      return sharedTest(expr, scope, () => boolean(hasRows(expr.query, scope)));
    case "scalar":
      return retyped(context, scalarOf(expr.query, scope), expr.type);
    case "array-of": {
      const rows = queryRows(expr.query, scope);
      const elements: SymbolicSet<Value> = (test, via) => rows((row) => test(row.get(0)), via);
      return arrayOfSet(context, expr.type, must(expr.query.types[0]), elements, FALSE);
    }
    case "query-test":
      return sharedTest(expr, scope, () =>
        quantified(context, expr.all, queryRows(expr.query, scope), (row) =>
          evaluate(expr.test, withRow(scope, expr.source, row)),
        ),
      );
    case "aggregate":
      return scope.aggregate?.(expr) ?? anyValue(context, routineOf(catalog, expr.routine).name, expr.type);
    case "keyword":
      return keyword(expr.name, expr.type, scope);
    case "opaque":
      return gapValue(expr.gap, expr.type, scope);
    default:
      return unreachable(expr);
  }
}

function literalValue(context: EncodingContext, expr: Extract<Expr, { kind: "constant" }>): Value {
  const { type, text } = expr;
  const isJson = text !== null && familyOf(context.catalog, type) === "json";
  const value = isJson ? jsonConstant(context, type, text) : constant(context, type, text);
  context.literals.set(expr, value);
  return value;
}

function equality(call: Call, scope: Scope): { a: Value; b: Value; areEqual: Truth } {
  const [a, b] = [evaluate(must(call.args[0]), scope), evaluate(must(call.args[1]), scope)];
  return { a, b, areEqual: truthOf(scope.context, applyCall(call, [a, b], scope).value) };
}

function firstMatch(expr: Extract<Expr, { kind: "case" }>, index: number, scope: Scope): Value {
  const arm = expr.arms[index];
  if (!arm) return evaluate(expr.otherwise, scope);
  const matches = holds(arm.when, scope);
  const result = (): Value =>
    evaluate(arm.result, arm.result.kind === "constant" ? scope : assumingHigh(arm.when, scope));
  if (matches === TRUE) return result();
  const later = [...expr.arms.slice(index + 1).map((one) => one.result), expr.otherwise];
  const isConstant = later.every(({ kind }) => kind === "constant");
  const rest = firstMatch(expr, index + 1, isConstant ? scope : assumingLow(arm.when, scope));
  return matches === FALSE ? rest : choose(scope.context, matches, result(), rest);
}

function firstKnown([first, ...rest]: readonly Expr[], type: number, scope: Scope): Value {
  const { context } = scope;
  if (!first) return nullOf(context, type);
  const value = evaluate(first, scope);
  if (value.isNull === FALSE || rest.length === 0) return value;
  return choose(context, value.isNull, firstKnown(rest, type, scope), {
    ...value,
    isNull: FALSE,
    truth: value.truth && knownTruth(context, value.truth),
  });
}

function knownTruth(context: EncodingContext, { isTrue }: Truth): Truth {
  return { isTrue, isFalse: context.terms.not(isTrue) };
}

function convert(context: EncodingContext, value: Value, { type, via }: Extract<Expr, { kind: "convert" }>): Value {
  if (via === "relabel") return relabel(context, value, type);
  if (via === "io") return convertByText(context, value, type);
  return convertElements(context, value, type);
}

function keyword(name: string, type: number, scope: Scope): Value {
  const { context } = scope;
  if (name === "current_user" || name === "current_role" || name === "user") return constant(context, type, scope.user);
  if (name === "login_role") return loginRole(context);
  if (name === "session_user") return sessionUser(context, scope.isServer ?? false);
  if (familyOf(context.catalog, type) === "time" && !name.endsWith("_n")) return currentTime(scope, type, name);
  const render = (): string => name.replace(/_n$/, "");
  const perStep = /time/.test(name) ? ` at ${scope.snapshot.moment}` : "";
  return uninterpreted(context, { name: name + perStep, render, type, nulls: "total", immutable: false }, []);
}

function callValue(call: Call, scope: Scope): Value {
  const { context } = scope;
  const args = call.args.map((arg) => evaluate(arg, scope));
  const flagged = context.terms.or(builtFlagsTaint(call, scope), rowFlagsTaint(context, call.type, args));
  const { value } = applyCall(call, args, scope);
  return tainted(context, value, context.terms.or(flagged, passedBackTaint(call, args, value, scope)));
}
