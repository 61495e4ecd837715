import { must } from "../../core/unreachable";
import { type Body, type Expr, type Mentions, OLD, ROW } from "../../program/ir/types";
import { descendants, routineOf } from "../../schema/catalog/lookup";
import type { Relation, Trigger } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { runBody } from "./body";
import { holds } from "./expression";
import { codeOf, inSpotlight, withinBound } from "./read";
import type { Proposal, WriteRequest } from "./request";
import { columnIndex, columnOf, project } from "./rows";
import { type Place, Run, type WriteCommand } from "./run";
import type { Result } from "./scope";
import { scrambled } from "./state";
import { TYPE } from "./types";
import { chooseTuple, constant, fieldsOf, nullOf, record, type Tuple } from "./value";
import type { World } from "./world";
import type { Candidate, TableWrite } from "./write";

export interface LiveTrigger {
  /** The relation that it is on, in whose column order it sees rows. */
  readonly on: Relation;
  readonly trigger: Trigger;
  readonly when: Expr | null;
  readonly body: Body;
}

export function triggersOn(
  world: World,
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
      ? [{ on, trigger, ...must(codeOf(world, on).triggers[index]) }]
      : [];
  });
}

/** Row triggers belong to the table that holds the row: for a partitioned table, to each leaf. */
function rowTriggers(world: World, { request, store }: TableWrite, timing: "before" | "after"): LiveTrigger[] {
  const { relation, command } = request;
  const holders =
    store.kind !== "partitioned"
      ? [store]
      : [relation, ...descendants(world.catalog, relation)].filter((table) => table.kind !== "partitioned");
  return holders.flatMap((holder) => triggersOn(world, holder, command, timing, true));
}

export function rowTriggerReach(world: World, write: TableWrite, timing: "before" | "after"): Mentions[] {
  return [...new Set(rowTriggers(world, write, timing).map(({ body }) => world.schema.reach.of(body.statements)))];
}

/** UPDATE OF fires only if the statement names one of the columns. */
function namesItsColumns(
  world: World,
  { on, trigger }: LiveTrigger,
  { relation, command }: WriteRequest,
  proposal: Proposal | null,
): Term {
  if (command !== "update" || trigger.updateOf.length === 0) return TRUE;
  const columns = trigger.updateOf.map((index) => columnOf(on, index));
  if (!proposal || columns.some((column) => column.generated)) return world.terms.fresh("names a column", TRUE.sort);
  return world.terms.or(
    ...columns.map((column) => proposal.columns.get(columnIndex(relation, column.name))?.named ?? FALSE),
  );
}

export interface Firing {
  readonly command: WriteCommand;
  readonly old: Tuple | null;
  readonly row: Tuple | null;
  readonly fires: Term;
}

/** Runs a trigger where its WHEN is TRUE. The rows are in the columns of the relation that it is on. */
export function fire(
  run: Run,
  live: LiveTrigger,
  { command, old, row, fires: applies }: Firing,
  place: Place,
): Result & { fires: Term } {
  const { world } = run;
  const { terms } = world;
  const { on, trigger, when, body } = live;
  const rows = new Map([...(row ? [[ROW, row] as const] : []), ...(old ? [[OLD, old] as const] : [])]);
  const fires = terms.and(applies, holds(when, { ...place.scope, rows, results: undefined }));
  const variables = body.variables.map(({ type }) => nullOf(world, type));
  const { special } = body;
  if (special.new !== undefined && row) variables[special.new] = record(world, on.rowType, row);
  if (special.old !== undefined && old) variables[special.old] = record(world, on.rowType, old);
  if (special.operation !== undefined) variables[special.operation] = constant(world, TYPE.text, command.toUpperCase());
  const scope = { ...place.scope, triggerDepth: place.scope.triggerDepth + 1, current: run.state };
  const inputs = [row, old].flatMap((tuple) => (tuple ? [record(world, on.rowType, tuple)] : []));
  const guard = terms.and(place.guard, fires);
  if (guard === FALSE) return { value: nullOf(world, on.rowType), rows: () => FALSE, raises: FALSE, fires: FALSE };
  const result = runBody(
    run,
    routineOf(world.catalog, trigger.routine),
    body,
    variables,
    on.rowType,
    scope,
    guard,
    terms.and(place.branch, fires),
    inputs,
  );
  return { ...result, fires, raises: terms.and(fires, result.raises) };
}

function firingOf(
  world: World,
  live: LiveTrigger,
  { request, store, place }: TableWrite,
  { old: stored, proposal }: Candidate,
  next: Tuple | null,
): Firing {
  const old = stored && project(inSpotlight(world, store, stored), store, live.on);
  const row = next && project(next, store, live.on);
  const fires = world.terms.and(
    withinBound(live.on, must(old ?? row), place.scope),
    namesItsColumns(world, live, request, proposal),
  );
  return { command: request.command, old, row, fires };
}

/** Each may change the row, or skip it by returning NULL. */
export function runBeforeRowTriggers(
  run: Run,
  write: TableWrite,
  candidate: Candidate,
  proposed: Tuple | null,
  guard: Term,
): { row: Tuple | null; skips: Term; raises: Term } {
  const { world } = run;
  const { terms } = world;
  let [row, skips, raises] = [proposed, FALSE, FALSE];
  for (const live of rowTriggers(world, write, "before")) {
    const goesOn = terms.not(terms.or(skips, raises));
    const result = fire(run, live, firingOf(world, live, write, candidate, row), {
      ...write.place,
      guard: terms.and(guard, goesOn),
    });
    if (row && result.value.isNull !== TRUE) {
      const returned = fieldsOf(
        world,
        { ...result.value, isNull: FALSE },
        live.on.columns.map((column) => column.type),
      );
      row = chooseTuple(world, result.fires, project(returned, live.on, write.store), row);
    }
    skips = terms.or(skips, terms.and(goesOn, result.fires, terms.not(result.raises), result.value.isNull));
    raises = terms.or(raises, terms.and(goesOn, result.raises));
  }
  return { row, skips, raises };
}

/** Gives the condition under which one of them raises. */
export function runAfterRowTriggers(
  run: Run,
  write: TableWrite,
  candidate: Candidate,
  row: Tuple | null,
  guard: Term,
): Term {
  const { world } = run;
  const { terms } = world;
  return rowTriggers(world, write, "after").reduce((raises, live) => {
    const place = { ...write.place, guard: terms.and(guard, terms.not(raises)) };
    const firing = firingOf(world, live, write, candidate, row);
    const reach = world.schema.reach.of(live.body.statements);
    if (!isAside(world, reach)) return terms.or(raises, fire(run, live, firing, place).raises);
    const { state } = run;
    const doubt = {
      what: `the trigger ${live.trigger.name}`,
      location: live.trigger.location,
      routine: live.trigger.routine,
    };
    run.state = scrambled(world, state, terms.and(place.guard, world.unlikely("trigger writes", doubt)), reach);
    return terms.or(
      raises,
      world.deferred("trigger raises", () => fire(new Run(world, state), live, firing, place).raises),
    );
  }, FALSE);
}

/** Whether code writes, but only to tables that the question isn't about, and can't copy the row in the spotlight. */
function isAside({ watched, spotlight }: World, reach: Mentions): boolean {
  if (reach.anything || reach.setsSession || reach.writes.size === 0 || spotlight) return false;
  return ![...watched].some((table) => reach.writes.has(table.oid));
}

/** These fire even when no row matches. Gives the condition under which one of them raises. */
export function fireStatementTriggers(run: Run, request: WriteRequest, timing: "before" | "after", place: Place): Term {
  const { world } = run;
  const { terms } = world;
  return triggersOn(world, request.relation, request.command, timing, false).reduce((raises, live) => {
    const firing = {
      command: request.command,
      old: null,
      row: null,
      fires: namesItsColumns(world, live, request, null),
    };
    return terms.or(
      raises,
      fire(run, live, firing, { ...place, guard: terms.and(place.guard, terms.not(raises)) }).raises,
    );
  }, FALSE);
}
