import { must } from "../../core/unreachable";
import { fieldsChangedBy } from "../../program/ir/effect-analysis";
import { type Body, type EffectSummary, type Expr, OLD, ROW } from "../../program/ir/types";
import { variablesUsed, visitStatements } from "../../program/ir/walk";
import { descendants, routineOf } from "../../schema/catalog/lookup";
import type { Relation, Trigger } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { insideRoutine, runBody } from "./body";
import type { EncodingContext, OpaqueConstruct } from "./context";
import { fireConstraintTrigger, fireQueued } from "./deferred-triggers";
import type { Execution, ProgramPoint, WriteCommand } from "./execution";
import { actorIn, expansionOf } from "./expansion";
import { holds } from "./expression";
import { isLarge } from "./lazy-call";
import { codeOf, withinBound, withTaint } from "./read";
import type { Proposal, WriteRequest } from "./request";
import { once } from "./request";
import { columnIndex, columnOf, projectRow } from "./rows";
import type { CallOutcome, Scope } from "./scope";
import { deferredError, deferredValue, isIrrelevant, summarise } from "./summaries";
import type { Candidate, TableWrite } from "./table-write";
import { hasUnfollowedRows } from "./table-write";
import { TYPE } from "./types";
import type { Value } from "./value";
import {
  chooseTuple,
  constant,
  fieldOf,
  fieldsOf,
  lazyTuple,
  nullOf,
  recordValue,
  type Tuple,
  valuesOf,
} from "./value";

export interface LiveTrigger {
  /** The trigger's relation. NEW and OLD have that relation's column order. */
  readonly on: Relation;
  readonly trigger: Trigger;
  readonly when: Expr | null;
  readonly body: Body;
}

export function triggersOn(
  context: EncodingContext,
  on: Relation,
  command: WriteCommand,
  timing: Trigger["timing"],
  perRow: boolean,
): LiveTrigger[] {
  return on.triggers.flatMap((trigger, index) => {
    const fires =
      (trigger.mode === "origin" || trigger.mode === "always") &&
      trigger.timing === timing &&
      trigger.perRow === perRow;
    return fires && trigger.commands.includes(command)
      ? [{ on, trigger, ...must(codeOf(context, on).triggers[index]) }]
      : [];
  });
}

/** Row triggers belong to the table that holds the row: for a partitioned table, to each leaf. */
function rowTriggers(
  context: EncodingContext,
  { request, store }: TableWrite,
  timing: "before" | "after",
): LiveTrigger[] {
  const { relation, command } = request;
  const holders =
    store.kind !== "partitioned"
      ? [store]
      : [relation, ...descendants(context.catalog, relation)].filter((table) => table.kind !== "partitioned");
  return holders.flatMap((holder) => triggersOn(context, holder, command, timing, true));
}

export function rowTriggerEffects(
  context: EncodingContext,
  write: TableWrite,
  timing: "before" | "after",
): EffectSummary[] {
  return [
    ...new Set(rowTriggers(context, write, timing).map(({ body }) => context.schema.effects.of(body.statements))),
  ];
}

/** The columns that the BEFORE triggers of a write to a plain table may change. */
export function columnsSetByTriggers(context: EncodingContext, write: TableWrite): Set<number> {
  return new Set(rowTriggers(context, write, "before").flatMap(({ body, on }) => [...fieldsChangedBy(body, on)]));
}

/** UPDATE OF fires only if the statement names one of the columns. */
function namesItsColumns(
  context: EncodingContext,
  { on, trigger }: LiveTrigger,
  { relation, command }: WriteRequest,
  proposal: Proposal | null,
): Term {
  if (command !== "update" || trigger.updateOf.length === 0) return TRUE;
  const columns = trigger.updateOf.map((index) => columnOf(on, index));
  if (!proposal || columns.some((column) => column.generated)) return context.terms.fresh("names a column", TRUE.sort);
  return context.terms.or(
    ...columns.map((column) => proposal.columns.get(columnIndex(relation, column.name))?.named ?? FALSE),
  );
}

export interface TriggerFiring {
  readonly command: WriteCommand;
  readonly old: Tuple | null;
  readonly row: Tuple | null;
  readonly fires: Term;
}

export function passesWhen(
  { when }: LiveTrigger,
  { old, row }: Pick<TriggerFiring, "old" | "row">,
  scope: Scope,
): Term {
  const rows = new Map([...(row ? [[ROW, row] as const] : []), ...(old ? [[OLD, old] as const] : [])]);
  return holds(when, { ...scope, rows, results: undefined });
}

/** Runs a trigger where its WHEN is TRUE. OLD and NEW must be in the column order of the trigger's relation. */
export function fire(
  run: Execution,
  live: LiveTrigger,
  { command, old, row, fires: applies }: TriggerFiring,
  point: ProgramPoint,
): CallOutcome & { fires: Term } {
  const { context } = run;
  const { terms } = context;
  const { on, trigger, body } = live;
  const fires = terms.and(applies, passesWhen(live, { old, row }, point.scope));
  const variables = body.variables.map(({ type }) => nullOf(context, type));
  const { special } = body;
  if (special.new !== undefined && row) variables[special.new] = recordValue(context, on.rowType, row);
  if (special.old !== undefined && old) variables[special.old] = recordValue(context, on.rowType, old);
  if (special.operation !== undefined)
    variables[special.operation] = constant(context, TYPE.text, command.toUpperCase());
  const scope = { ...point.scope, triggerDepth: point.scope.triggerDepth + 1, current: run.state };
  const inputs = [row, old].flatMap((tuple) => (tuple ? [recordValue(context, on.rowType, tuple)] : []));
  const guard = terms.and(point.guard, fires);
  if (guard === FALSE) return { value: nullOf(context, on.rowType), rows: () => FALSE, raises: FALSE, fires: FALSE };
  const result = runBody(
    run,
    routineOf(context.catalog, trigger.routine),
    body,
    variables,
    on.rowType,
    scope,
    guard,
    terms.and(point.branch, fires),
    inputs,
  );
  return { ...result, fires, raises: terms.and(fires, result.raises) };
}

function firingOf(
  context: EncodingContext,
  live: LiveTrigger,
  { request, store, point }: TableWrite,
  { old: stored, proposal }: Candidate,
  next: Tuple | null,
): TriggerFiring {
  const old = stored && projectRow(withTaint(context, store, stored), store, live.on);
  const row = next && projectRow(next, store, live.on);
  const fires = context.terms.and(
    withinBound(live.on, must(old ?? row), point.scope),
    namesItsColumns(context, live, request, proposal),
  );
  return { command: request.command, old, row, fires };
}

function opaqueTrigger({ trigger }: LiveTrigger): OpaqueConstruct {
  return { what: `the trigger ${trigger.name}`, location: trigger.location, routine: trigger.routine };
}

function isLargeTrigger({ body, trigger }: LiveTrigger, scope: Scope): boolean {
  const { schema, catalog } = scope.context;
  return isLarge(
    expansionOf(schema, body.statements, actorIn(insideRoutine(routineOf(catalog, trigger.routine), scope))),
  );
}

const rowsOf = ({ old, row }: TriggerFiring): Value[] => [old, row].flatMap((tuple) => (tuple ? valuesOf(tuple) : []));

/** A large trigger that is irrelevant is summarised: it keeps the columns that it never assigns. */
function fireBeforeRow(
  run: Execution,
  live: LiveTrigger,
  firing: TriggerFiring,
  point: ProgramPoint,
): ReturnType<typeof fire> {
  const { context } = run;
  const { terms, schema } = context;
  const { on, body } = live;
  const effects = schema.effects.of(body.statements);
  if (!isLargeTrigger(live, point.scope) || !isIrrelevant(run, effects, () => rowsOf(firing)))
    return fire(run, live, firing, point);
  const fires = terms.and(firing.fires, passesWhen(live, firing, point.scope));
  const guard = terms.and(point.guard, fires);
  if (guard === FALSE) return fire(run, live, firing, point);
  const later = summarise(run, effects, opaqueTrigger(live), guard, [...point.scope.expanding, live.trigger.routine]);
  const exact = once(() =>
    fire(later(), { ...live, when: null }, { ...firing, fires: TRUE }, { ...point, guard: TRUE }),
  );
  const assigned = fieldsChangedBy(body, on);
  const { old, row } = firing;
  // A trigger that returns OLD takes back every column.
  const mayRevert = row !== null && old !== null && returnsOld(body);
  const returned = lazyTuple(on.columns.length, (index) => {
    const { type } = columnOf(on, index);
    if (row && !mayRevert && !assigned.has(index)) return row.get(index);
    return deferredValue(context, type, () => fieldOf(context, exact().value, index, type));
  });
  const value = {
    ...recordValue(context, on.rowType, returned),
    isNull: context.deferred("trigger skips", () => exact().value.isNull),
  };
  const raises = terms.and(
    fires,
    deferredError(context, body.statements, () => exact().raises),
  );
  return { value, rows: (test) => test(value), raises, fires };
}

export function returnsOld({ statements, special }: Body): boolean {
  let found = false;
  visitStatements(statements, (statement) => {
    found ||= statement.kind === "return" && variablesUsed([statement]).has(special.old ?? -1);
  });
  return found;
}

/** Runs the BEFORE ROW triggers. Each may change the row, or skip it by returning NULL. */
export function runBeforeRowTriggers(
  run: Execution,
  write: TableWrite,
  candidate: Candidate,
  proposed: Tuple | null,
  guard: Term,
): { row: Tuple | null; skips: Term; raises: Term } {
  const { context } = run;
  const { terms } = context;
  let [row, skips, raises] = [proposed, FALSE, FALSE];
  for (const live of rowTriggers(context, write, "before")) {
    const goesOn = terms.not(terms.or(skips, raises));
    const result = fireBeforeRow(run, live, firingOf(context, live, write, candidate, row), {
      ...write.point,
      guard: terms.and(guard, goesOn),
    });
    if (row && result.value.isNull !== TRUE) {
      const returned = fieldsOf(
        context,
        { ...result.value, isNull: FALSE },
        live.on.columns.map((column) => column.type),
      );
      row = chooseTuple(context, result.fires, projectRow(returned, live.on, write.store), row);
    }
    skips = terms.or(skips, terms.and(goesOn, result.fires, terms.not(result.raises), result.value.isNull));
    raises = terms.or(raises, terms.and(goesOn, result.raises));
  }
  return { row, skips, raises };
}

/** Runs the AFTER ROW triggers. Returns the condition under which one raises. */
export function runAfterRowTriggers(
  run: Execution,
  write: TableWrite,
  candidate: Candidate,
  row: Tuple | null,
  guard: Term,
): Term {
  const { context } = run;
  const { terms } = context;
  // A foreign key's action leaves its AFTER triggers to the statement that it follows from.
  let cause = write.request.follows;
  while (cause?.follows) cause = cause.follows;
  const { user } = (cause ?? write.point).scope;
  return rowTriggers(context, write, "after").reduce((raises, live) => {
    const point = { ...write.point, guard: terms.and(guard, terms.not(raises)) };
    const firing = firingOf(context, live, write, candidate, row);
    if (live.trigger.deferrable)
      return terms.or(raises, fireConstraintTrigger(run, live, firing, point, hasUnfollowedRows(write)));
    const effects = context.schema.effects.of(live.body.statements);
    const isWorthSummary = (effects.writes.size > 0 && !context.taintSource) || isLargeTrigger(live, point.scope);
    if (!isWorthSummary || !isIrrelevant(run, effects, () => rowsOf(firing)))
      return terms.or(raises, fireQueued(run, live, firing, point, user));
    const later = summarise(run, effects, opaqueTrigger(live), point.guard, [
      ...point.scope.expanding,
      live.trigger.routine,
    ]);
    return terms.or(
      raises,
      deferredError(context, live.body.statements, () => fireQueued(later(), live, firing, point, user)),
    );
  }, FALSE);
}

/** Runs the statement triggers, which fire even when no row matches. Returns the condition under which one raises. */
export function fireStatementTriggers(
  run: Execution,
  request: WriteRequest,
  timing: "before" | "after",
  point: ProgramPoint,
): Term {
  const { context } = run;
  const { terms } = context;
  return triggersOn(context, request.relation, request.command, timing, false).reduce((raises, live) => {
    const firing = {
      command: request.command,
      old: null,
      row: null,
      fires: namesItsColumns(context, live, request, null),
    };
    return terms.or(
      raises,
      fire(run, live, firing, { ...point, guard: terms.and(point.guard, terms.not(raises)) }).raises,
    );
  }, FALSE);
}
