import type { Query, Select } from "../../program/ir/types";
import type { Term } from "../../smt/types";
import { sortsBefore } from "./compare";
import type { Picked } from "./pick";
import { pick } from "./pick";
import { queryRows } from "./query";
import type { Scope } from "./scope";
import type { SymbolicSet, Tuple } from "./value";
import { chooseTuple, same, valuesOf } from "./value";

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
