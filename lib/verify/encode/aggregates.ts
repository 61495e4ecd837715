import { must } from "../../core/unreachable";
import type { Expr, Select } from "../../program/ir/types";
import { routineOf } from "../../schema/catalog/lookup";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { arrayOfSet } from "./arrays";
import { less } from "./compare";
import type { EncodingContext } from "./context";
import { countedTable, encodeCount } from "./count";
import { isOfOneRow } from "./disguised-values";
import { evaluate, holds } from "./expression";
import { rowFlagsTaint } from "./flags";
import { summaryTaint } from "./gaps";
import { assumingHigh } from "./joins";
import { aggregatedJson } from "./json-builders";
import { followsJson } from "./json-objects";
import { pick } from "./pick";
import { once } from "./request";
import type { Scope } from "./scope";
import { familyOf } from "./types";
import {
  anyValue,
  choose,
  fromTruth,
  nullOf,
  nullWhen,
  type SymbolicSet,
  taintOf,
  termsOf,
  truthOf,
  type Value,
} from "./value";

type Aggregate = Extract<Expr, { kind: "aggregate" }>;

/** Aggregates whose results are outside a proof. Any other aggregate may return its inputs. */
const SUMMARIES = /^(count|sum|avg|bool_and|bool_or|every|stddev\w*|var\w*|corr|covar_\w+|regr_\w+)$/;
const HAS_SUMMARY = "has a summary";

/** Whether an aggregate of Postgres with this name only summarises its inputs. */
export function isSummary(name: string): boolean {
  return SUMMARIES.test(name);
}

/** Whether the query has encoded a count or a sum. A number in a result may then depend on a row and not come from it. */
export function usesSummary(context: EncodingContext): boolean {
  return context.peek(HAS_SUMMARY) !== undefined;
}

/** Binds the aggregates of a group. */
export function withAggregates(scope: Scope, members: SymbolicSet<Scope>, select: Select): Scope {
  const values = new Map<Aggregate, Value>();
  const aggregate = (expr: Aggregate): Value => {
    const value = values.get(expr) ?? aggregateOver(scope, expr, members, select);
    values.set(expr, value);
    return value;
  };
  return { ...scope, aggregate };
}

function aggregateOver(scope: Scope, expr: Aggregate, members: SymbolicSet<Scope>, select: Select): Value {
  const { context } = scope;
  const { terms, catalog } = context;
  const routine = routineOf(catalog, expr.routine);
  const name = routine.schema === "pg_catalog" ? routine.name : "";
  const inputs: SymbolicSet<Value[]> = (test, via) =>
    members((member) => {
      const kept = expr.filter && !isSummary(name) ? assumingHigh(expr.filter, member) : member;
      return terms.and(holds(expr.filter, member), test(expr.args.map((arg) => evaluate(arg, kept))));
    }, via);
  const firsts: SymbolicSet<Value> = (test, via) => inputs((args) => test(must(args[0])), via);
  const known: SymbolicSet<Value> = (test, via) =>
    firsts((value) => terms.and(terms.not(value.isNull), test(value)), via);
  const any = <T>(set: SymbolicSet<T>, test: (member: T) => Term = () => TRUE): Term => set(test, context.exists);

  // The sum of one row is that row's value.
  const returnsInput =
    !isSummary(name) ||
    (context.taintSource?.isDeclared && (name === "sum" || name === "avg") && isOfOneRow(catalog, select, expr));
  if (isSummary(name)) context.cached(HAS_SUMMARY, () => true);
  switch (name) {
    case "count": {
      const table = countedTable(context, expr, select.grouping?.keys.length ? null : select);
      const counted: SymbolicSet<Scope> = (test, via) =>
        members((member) => {
          const isNull = terms.or(...expr.args.map((arg) => evaluate(arg, member).isNull));
          return terms.and(holds(expr.filter, member), terms.not(isNull), test(member));
        }, via);
      return encodeCount(scope, expr.args.length === 0 ? any(inputs) : any(known), table, counted);
    }
    case "bool_or":
    case "bool_and":
    case "every": {
      const someTrue = any(firsts, (value) => truthOf(context, value).isTrue);
      const someFalse = any(firsts, (value) => truthOf(context, value).isFalse);
      return name === "bool_or"
        ? fromTruth(context, { isTrue: someTrue, isFalse: terms.and(terms.not(someTrue), someFalse) })
        : fromTruth(context, { isTrue: terms.and(terms.not(someFalse), someTrue), isFalse: someFalse });
    }
    case "min":
    case "max": {
      const isOrdered = ["number", "time", "enum"].includes(familyOf(catalog, expr.type));
      const ordering = { type: expr.type, collation: 0 };
      const isExtreme = (best: Value): Term =>
        isOrdered
          ? terms.not(
              any(known, (other) =>
                name === "min" ? less(context, other, best, ordering) : less(context, best, other, ordering),
              ),
            )
          : TRUE;
      const picked = pick(context, known, (condition, a, b) => choose(context, condition, a, b), isExtreme);
      return picked ? nullWhen(context, terms.not(picked.found), picked.member) : nullOf(context, expr.type);
    }
    case "array_agg":
      return arrayOfSet(context, expr.type, must(expr.args[0]).type, firsts, terms.not(any(inputs)));
    default: {
      const value = anyValue(context, routine.name, expr.type);
      const mention = (args: readonly Value[]): Term =>
        terms.and(...args.flatMap(termsOf).map((term) => terms.eq(term, terms.variable("input", term.sort))));
      for (const term of [value.term, value.isNull])
        context.derive(
          term,
          once(() => [any(inputs, mention)]),
        );
      const isNull =
        name === "sum" || name === "avg" || name === "string_agg"
          ? terms.not(any(known))
          : /^jsonb?_(object_)?agg$/.test(name)
            ? terms.not(any(inputs))
            : value.isNull;
      const result =
        followsJson(context) || name.endsWith("object_agg") ? aggregatedJson(context, name, inputs, value) : value;
      if (!context.taintSource || !returnsInput) return { ...result, isNull };
      // The functions behind the app's own aggregate may read any table.
      const opaque = { what: `the aggregate ${routine.name}`, location: routine.location, routine: routine.oid };
      const read =
        routine.origin === "app" ? summaryTaint(context.schema.effects.ofRoutine(routine.oid), opaque, scope) : FALSE;
      return {
        ...result,
        isNull,
        taint: terms.or(
          read,
          any(inputs, (args) => terms.or(taintOf(context, ...args), rowFlagsTaint(context, expr.type, args))),
        ),
      };
    }
  }
}
