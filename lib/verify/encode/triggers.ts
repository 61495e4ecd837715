import { must } from "../../core/unreachable";
import { type Body, type EffectSummary, type Expr, OLD, ROW } from "../../program/ir/types";
import { descendants, routineOf } from "../../schema/catalog/lookup";
import type { Relation, Trigger } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { runBody } from "./body";
import type { EncodingContext } from "./context";
import { fireConstraintTrigger, fireQueued } from "./deferred-triggers";
import { Execution, type ProgramPoint, type WriteCommand } from "./execution";
import { holds } from "./expression";
import { codeOf, withinBound, withTaint } from "./read";
import type { Proposal, WriteRequest } from "./request";
import { columnIndex, columnOf, projectRow } from "./rows";
import type { CallResult, Scope } from "./scope";
import { havoc } from "./state";
import { TYPE } from "./types";
import { chooseTuple, constant, fieldsOf, nullOf, recordValue, type Tuple } from "./value";
import type { Candidate, TableWrite } from "./write";
import { hasUnfollowedRows } from "./write";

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
): CallResult & { fires: Term } {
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
    const result = fire(run, live, firingOf(context, live, write, candidate, row), {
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
    if (!isIrrelevant(context, effects)) return terms.or(raises, fireQueued(run, live, firing, point, user));
    const { state } = run;
    const opaque = {
      what: `the trigger ${live.trigger.name}`,
      location: live.trigger.location,
      routine: live.trigger.routine,
    };
    run.state = havoc(context, state, terms.and(point.guard, context.freeAtom("trigger writes", opaque)), effects);
    return terms.or(
      raises,
      context.deferred("trigger raises", () => fireQueued(new Execution(context, state), live, firing, point, user)),
    );
  }, FALSE);
}

/**
 * Whether code writes only to tables that the query doesn't watch, and so can be havocked. Never so for a read query.
 */
function isIrrelevant({ watched, taintSource }: EncodingContext, effects: EffectSummary): boolean {
  if (effects.anything || effects.setsSession || effects.writes.size === 0 || taintSource) return false;
  return ![...watched].some((table) => effects.writes.has(table.oid));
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
