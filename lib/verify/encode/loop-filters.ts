/** An IF inside a loop filters the loop's rows, as a WHERE would. */

import { must } from "../../core/unreachable";
import type { Expr, Query, Slot } from "../../program/ir/types";
import { childrenOf, variablesUsed } from "../../program/ir/walk";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";
import { holds } from "./expression";
import type { ReceiverTest } from "./matches";
import { existsIn, filterTaint, hasRowAnyway, matched, matchTaint, taintIfSo } from "./matches";
import type { Polarized } from "./polarity";
import { allParts, mayShowMatch } from "./polarity";
import type { Scope } from "./scope";
import { TYPE } from "./types";
import type { Tuple, Value } from "./value";
import { choose, tainted, taintOf, valuesOf } from "./value";

/** Remembers what the loop's body last stored in each variable, since a later IF may test that in place of a match. */
export class LoopFilters {
  private readonly definitions = new Map<Slot, readonly { expr: Expr; scope: Scope }[]>();
  private readonly exits: { when: Term; variables: readonly Value[] }[] = [];

  /** For this loop and each around it: the variables that hold its row or position, or something computed from them. */
  private constructor(
    private readonly loops: readonly Set<Slot>[],
    private readonly rows: Map<Slot, Tuple>,
    private readonly found: Slot,
  ) {}

  static inside(outer: LoopFilters | null, receivers: readonly Slot[], found: Slot = -1): LoopFilters {
    return new LoopFilters([...(outer?.loops ?? []), new Set(receivers)], new Map(outer?.rows), found);
  }

  /** Notes the row of the loop's query that a record holds. */
  hold(slot: Slot, row: Tuple): void {
    this.rows.set(slot, row);
  }

  define(slot: Slot, expr: Expr, scope: Scope): void {
    const used = variablesUsed(expr);
    const inherited = expr.type === TYPE.bool ? [...used].flatMap((each) => this.definitions.get(each) ?? []) : [];
    this.definitions.set(slot, [...new Set([{ expr, scope }, ...inherited])]);
    // An accumulator holds other rows too, and a yes/no answer holds none.
    if (!used.has(slot) && expr.type !== TYPE.bool) this.derive([slot], used);
  }

  /** FOUND and the targets of a SELECT INTO are all high where the query has a row. */
  defineByQuery(targets: readonly Slot[], query: Query, scope: Scope): void {
    for (const slot of [this.found, ...targets]) this.definitions.set(slot, [{ expr: existsIn(query), scope }]);
    if (!hasRowAnyway(query)) this.derive(targets, variablesUsed(query));
  }

  defineByRowCount(slot: Slot): void {
    this.definitions.set(slot, this.definitions.get(this.found) ?? []);
  }

  private derive(targets: readonly Slot[], used: ReadonlySet<Slot>): void {
    for (const holders of this.loops)
      if ([...used].some((slot) => holders.has(slot))) for (const slot of targets) holders.add(slot);
  }

  /** Notes an EXIT, after which the variables still hold the row that ended the search. */
  exit(when: Term, variables: readonly Value[]): void {
    this.exits.push({ when, variables: [...variables] });
  }

  afterExits(variables: readonly Value[], context: EncodingContext): Value[] {
    const { terms } = context;
    return variables.map((value, slot) => {
      const taints = this.exits.map((exit) => terms.and(exit.when, taintOf(context, must(exit.variables[slot]))));
      return tainted(context, value, terms.or(...taints));
    });
  }

  /** The variables on the side of an IF on which its condition goes this way. */
  filtered(variables: readonly Value[], condition: Polarized, scope: Scope): Value[] {
    const { context } = scope;
    const stored = allParts(condition).flatMap(({ expr, isHigh }) => {
      const variable = expr.kind === "field" ? expr.record : expr;
      const definitions = variable.kind === "variable" ? (this.definitions.get(variable.slot) ?? []) : [];
      // A flag may stand for a match whichever way it goes.
      const isFlag = expr.type === TYPE.bool && !(variable.kind === "variable" && variable.slot === this.found);
      return (isFlag ? [true, false] : [isHigh]).flatMap((way) => definitions.map((one) => ({ ...one, isHigh: way })));
    });
    // A field of the loop's row may stand for a match that its query has made.
    const byField = (slot: Slot): Term[] =>
      allParts(condition)
        .filter(mayShowMatch)
        .flatMap(({ expr }) => {
          if (expr.kind !== "field" || expr.record.kind !== "variable" || expr.record.slot !== slot) return [];
          const row = this.rows.get(slot)?.whereHigh?.(expr.index);
          return row ? taintOf(context, ...valuesOf(row)) : [];
        });
    return this.tainting(variables, scope, (isReceiver, slot) =>
      context.terms.or(
        matchTaint(condition, scope, isReceiver),
        ...stored.map((definition) => taintIfSo(definition, definition.scope, isReceiver)),
        ...byField(slot),
      ),
    );
  }

  /** The scope for values whose flags, or the tests of whose CASEs, may stand for a match. */
  flagged(values: readonly Expr[], scope: Scope): Scope {
    const { context } = scope;
    if (!context.taintSource?.isShownByFlags) return scope;
    const testsOf = (expr: Expr): Expr[] =>
      expr.type === TYPE.bool
        ? [expr]
        : "query" in expr || expr.kind === "aggregate"
          ? []
          : childrenOf(expr).flatMap(testsOf);
    const variables = values.flatMap(testsOf).reduce((before, expr) => {
      const isTrue = holds(expr, scope);
      const matching = this.filtered(before, { expr, isHigh: true }, scope);
      return before.map((value, slot) => choose(context, isTrue, must(matching[slot]), value));
    }, scope.variables);
    return { ...scope, variables };
  }

  /** The variables as they are for each row of a query in the loop's body. */
  forRowsOf(query: Query, scope: Scope): Value[] {
    const used = variablesUsed(query);
    return this.tainting(scope.variables, scope, (isReceiver, slot) =>
      used.has(slot) ? filterTaint(query, scope, isReceiver) : FALSE,
    );
  }

  private tainting(
    variables: readonly Value[],
    { context }: Scope,
    taint: (isReceiver: ReceiverTest, slot: Slot) => Term,
  ): Value[] {
    const { terms } = context;
    const taintsWholeMatch = context.taintSource?.taintsWholeMatch ?? TRUE;
    const matches = this.loops.flatMap((holders) =>
      [...holders].map((name) => ({ name, holders, term: taint((expr) => variablesUsed(expr).has(name), name) })),
    );
    return variables.map((value, slot) => {
      const own = matches.filter(({ holders }) => holders.has(slot));
      const taints = own.map(({ name, term }) => (name === slot ? term : terms.and(term, taintsWholeMatch)));
      return matched(context, value, terms.or(...taints));
    });
  }
}
