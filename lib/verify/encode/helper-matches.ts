/** A match that a function makes between one of its arguments and a tainted value, and reports by its result. */

import { must } from "../../core/unreachable";
import type { Body, Call, Expr, Into, Slot, Statement } from "../../program/ir/types";
import { columnsUsed, slotsOf, variablesUsed } from "../../program/ir/walk";
import { routineOf } from "../../schema/catalog/lookup";
import type { Routine } from "../../schema/catalog/types";
import { BOOL, FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { insideRoutine } from "./body";
import { evaluate } from "./expression";
import { gapTaint } from "./gaps";
import { armsOf } from "./input-parts";
import type { ReceiverTest } from "./matches";
import { existsIn, filterTaint, maySeeTaint, subqueryTaint, taintIfSo } from "./matches";
import { firstRow, queryRows } from "./query";
import type { Scope } from "./scope";
import { familyOf, TYPE } from "./types";
import type { Tuple, Value } from "./value";
import { anyValue, recordValue, retyped, termsOf } from "./value";

const MAX_HELPER_DEPTH = 6;

/** `matchTaint` for a call of the app's own function. A set of rows is high when it has one. */
export function helperTaint(
  routine: Routine,
  call: Call,
  isHigh: boolean,
  scope: Scope,
  isReceiver: ReceiverTest,
): Term {
  const { context } = scope;
  const body = context.schema.program.bodies.get(routine.oid);
  const isTooDeep = scope.expanding.includes(routine.oid) || scope.expanding.length > MAX_HELPER_DEPTH;
  if (!body || isTooDeep || !maySeeTaint(call, scope)) return FALSE;

  const receivers = new Set(call.args.flatMap((arg, slot) => (isReceiver(arg) ? slot : [])));
  const variables = body.variables.map(({ name, type }, slot) => {
    const arg = call.args[slot];
    return arg ? evaluate(arg, scope) : anyValue(context, name, type);
  });
  // Any label or truth value may be the one that stands for a match. The call's own encoding says which.
  const isLabel = !routine.returnsSet && ["bool", "text", "enum"].includes(familyOf(context.catalog, call.type));
  if (!isHigh && !isLabel) return FALSE;
  const search = new MatchSearch(routine, body, receivers, insideRoutine(routine, scope));
  return search.inBlock(body.statements, variables);
}

/** The taint of a helper's result where that is the value of a row that it is passed or looks up, or else NULL or a constant. */
export function passedBackTaint(call: Call, args: readonly Value[], result: Value, scope: Scope): Term {
  const { context } = scope;
  if (!context.taintSource?.isShownByFlags || scope.inPolicy || scope.seesAll || call.type === TYPE.bool) return FALSE;
  const routine = routineOf(context.catalog, call.routine);
  const isOfRow = (arg: Expr): boolean => [...scope.rows.keys()].some((source) => columnsUsed(arg, source).size > 0);
  if (routine.origin !== "app" || !call.args.some(isOfRow) || !maySeeTaint(call, scope)) return FALSE;
  const passed = args.filter((_, position) => isOfRow(must(call.args[position]))).flatMap(termsOf);
  const parts = new Set(termsOf(result).filter(({ sort }) => sort !== BOOL));
  for (const part of parts) for (const arg of part.kind === "ite" ? part.args.slice(1) : part.args) parts.add(arg);
  const isAlways = result.term.kind !== "ite" && passed.includes(result.isNull);
  const isLookedUp = armsOf(result.term).some((arm) => context.meaningOf(arm)?.kind === "column");
  if (isAlways || !(isLookedUp || passed.some((term) => parts.has(term)))) return FALSE;
  return context.terms.and(context.terms.not(result.isNull), helperTaint(routine, call, true, scope, isOfRow));
}

/** Takes every statement of a body as reached, since any condition or query in it may decide the result. */
class MatchSearch {
  constructor(
    private readonly routine: Routine,
    private readonly body: Body,
    private readonly receivers: Set<Slot>,
    private readonly scope: Scope,
  ) {}

  private readonly isReceiver: ReceiverTest = (expr) =>
    [...variablesUsed(expr)].some((slot) => this.receivers.has(slot));

  inBlock(statements: readonly Statement[], variables: Value[]): Term {
    return this.scope.context.terms.or(...statements.map((statement) => this.inStatement(statement, variables)));
  }

  private inStatement(statement: Statement, variables: Value[]): Term {
    const { isReceiver } = this;
    const { context } = this.scope;
    const { terms } = context;
    const scope = { ...this.scope, variables: [...variables] };
    const inBranch = (block: readonly Statement[]): Term => this.inBlock(block, [...variables]);
    const eitherWay = (expr: Expr): Term =>
      terms.or(...[true, false].map((isHigh) => taintIfSo({ expr, isHigh }, scope, isReceiver)));
    switch (statement.kind) {
      case "assign": {
        const { target, value } = statement;
        const taint = eitherWay(value);
        if (target.field === null) variables[target.slot] = evaluate(value, scope);
        this.passReceiver(value, [target.slot]);
        return taint;
      }
      case "select": {
        const { query, into } = statement;
        // A body that tests what it has stored is searched there too.
        const row = into && this.isTested(into) && maySeeTaint(query, scope) ? firstRow(query, scope) : null;
        if (into && row) this.store(into, row.member, variables);
        this.passReceiver(existsIn(query), slotsOf(into));
        return this.routine.returnsSet ? FALSE : subqueryTaint(query, scope, isReceiver);
      }
      case "emit":
        return filterTaint(statement.query, scope, isReceiver);
      case "return":
        return statement.value ? eitherWay(statement.value) : FALSE;
      case "if":
        return terms.or(
          eitherWay(statement.condition),
          inBranch(statement.consequent),
          inBranch(statement.alternative),
        );
      case "opaque":
        return statement.gap.inputs.some(isReceiver) ? gapTaint(statement.gap, scope) : FALSE;
      case "try":
        return terms.or(this.inBlock(statement.body, variables), ...statement.handlers.map(inBranch));
      case "loop": {
        const { over, body } = statement;
        if (!over || !maySeeTaint(over.query, scope)) return inBranch(body);
        const inIteration = (row: Tuple): Term => this.inBlock(body, this.store(over.into, row, [...scope.variables]));
        return terms.or(
          filterTaint(over.query, scope, isReceiver),
          queryRows(over.query, scope)(inIteration, context.exists),
        );
      }
      default:
        return FALSE;
    }
  }

  /** What is computed from the receiver, or looked up by it in another table, stands for it. */
  private passReceiver(value: Expr, targets: readonly Slot[]): void {
    const { schema, taintSource } = this.scope.context;
    if (this.isReceiver(value) && !schema.effects.of(value).reads.has(must(taintSource).table.oid))
      for (const slot of targets) this.receivers.add(slot);
  }

  /** Whether a stored row is used for more than being returned as it is. */
  private isTested(into: Into): boolean {
    const isBareReturn = (one: Statement): boolean => one.kind === "return" && one.value?.kind === "variable";
    const used = variablesUsed(this.body.statements.filter((one) => !isBareReturn(one)));
    return slotsOf(into).some((slot) => used.has(slot));
  }

  private store(into: Into, row: Tuple, variables: Value[]): Value[] {
    const { context } = this.scope;
    const typeOf = (slot: Slot): number => this.body.variables[slot]?.type ?? 0;
    if (into.kind === "record") variables[into.slot] = recordValue(context, typeOf(into.slot), row);
    else
      for (const [index, { slot, field }] of into.targets.slice(0, row.width).entries()) {
        const isRecord = familyOf(context.catalog, typeOf(slot)) === "record";
        if (field === null)
          variables[slot] = isRecord ? row.get(index) : retyped(context, row.get(index), typeOf(slot));
      }
    return variables;
  }
}
