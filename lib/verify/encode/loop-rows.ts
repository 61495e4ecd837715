import { must } from "../../core/unreachable";
import type { LoopSource, Query, Select } from "../../program/ir/types";
import { routineOf } from "../../schema/catalog/lookup";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { listedItems } from "./arrays";
import { sortsBefore } from "./compare";
import type { EncodingContext } from "./context";
import { evaluate } from "./expression";
import type { Picked } from "./pick";
import { pick } from "./pick";
import { queryRows } from "./query";
import type { Scope } from "./scope";
import { withRow } from "./scope";
import { TYPE } from "./types";
import type { SymbolicSet, Tuple, Value } from "./value";
import { chooseTuple, constant, knownText, same, tainted, taintOf, tupleOf, valuesOf } from "./value";

/** The rows that a FOR loop goes over. In a read query, the first sort key is carried as an extra column. */
export class LoopRows {
  private readonly rows: SymbolicSet<Tuple>;
  private readonly order: Select["orderBy"][number] | undefined;

  constructor(
    private readonly query: Query,
    private readonly scope: Scope,
  ) {
    this.order = query.kind === "select" && scope.context.taintSource ? query.orderBy[0] : undefined;
    const key = this.order?.key;
    const withKey =
      query.kind === "select" && key
        ? { ...query, outputs: [...query.outputs, key], types: [...query.types, key.type] }
        : query;
    this.rows = queryRows(withKey, scope);
  }

  /** Any of the rows. A replay needs it to come after the `earlier` one, which a proof doesn't assume. */
  pick(earlier: Picked<Tuple> | null = null): Picked<Tuple> | null {
    const { context } = this.scope;
    const picked = pick(context, this.rows, (condition, a, b) => chooseTuple(context, condition, a, b));
    if (!picked || !earlier) return picked;
    const comesLater = context.preferring("replayable", () => this.areInOrder(earlier.member, picked.member));
    return { ...picked, found: context.terms.and(picked.found, comesLater) };
  }

  private areInOrder(first: Tuple, second: Tuple): Term {
    const { context } = this.scope;
    const { terms } = context;
    if (!this.order)
      return terms.not(terms.and(...valuesOf(first).map((value, index) => same(context, value, second.get(index)))));
    const [a, b] = [first.get(this.query.types.length), second.get(this.query.types.length)];
    return this.order.descending ? sortsBefore(context, b, a) : sortsBefore(context, a, b);
  }
}

const MAX_LISTED_ROWS = 24;

/** The rows of a loop over a short list or range that is known, in order. Null for any other loop. */
export function listedRows({ query, isSequence }: LoopSource, scope: Scope): Tuple[] | null {
  const [from, other] = isSequence && query.kind === "select" ? query.from : [];
  if (query.kind !== "select" || from?.kind !== "function" || from.call.kind !== "call" || from.spread || other)
    return null;
  const { context } = scope;
  const args = from.call.args.map((arg) => evaluate(arg, scope));
  if (args.some(({ isNull }) => isNull !== FALSE)) return null;
  const isArray = routineOf(context.catalog, from.call.routine).name === "unnest";
  const items = isArray ? listedItems(context, must(args[0]))?.items : rangeItems(context, args);
  if (!items || items.length > MAX_LISTED_ROWS) return null;
  return items.map((item) => {
    const bound = withRow(scope, from.source, tupleOf([item]));
    return tupleOf(query.outputs.map((output) => evaluate(output, bound)));
  });
}

function rangeItems(context: EncodingContext, bounds: readonly Value[]): Value[] | null {
  const [from = Number.NaN, to = Number.NaN, by = 1] = bounds.map((bound) => Number(knownText(bound) ?? Number.NaN));
  const length = Math.floor((to - from) / by) + 1;
  if (!Number.isFinite(length) || length > MAX_LISTED_ROWS) return null;
  const taint = taintOf(context, ...bounds);
  return Array.from({ length }, (_, index) =>
    tainted(context, constant(context, TYPE.int4, String(from + index * by)), taint),
  );
}
