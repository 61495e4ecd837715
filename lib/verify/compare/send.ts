/** One step of the caller, run on either schema with the same input. A statement here writes one row. */

import { must } from "../../core/unreachable";
import { ROW } from "../../program/ir/types";
import { permittedColumns } from "../../schema/catalog/privileges";
import type { Relation, Routine } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { invoke } from "../encode/body";
import { hasEffects } from "../encode/hoist";
import { passesPolicies } from "../encode/policies";
import { readRelation } from "../encode/read";
import { type Assigned, once, type WriteRequest } from "../encode/request";
import { columnOf } from "../encode/rows";
import { type Effect, Run, type WriteCommand } from "../encode/run";
import { callerScope } from "../encode/scope";
import { INITIAL, type State } from "../encode/state";
import { triggersOn } from "../encode/triggers";
import { familyOf, TYPE } from "../encode/types";
import { constant, type Some, same, symbolic, type Tuple, tainted, type Value, valuesOf } from "../encode/value";
import type { Table, World } from "../encode/world";
import { performWrite } from "../encode/write";
import { type Action, act, inputParameters, type Sent, type SentRow } from "../routes/action";
import type { Entry } from "../routes/entries";
import { input } from "../routes/input";

export interface Message {
  readonly args: readonly Value[];
  /** By name. A schema leaves out those that it lacks, or doesn't let the caller write. */
  readonly columns: ReadonlyMap<string, Assigned>;
  readonly skipsConflicts: boolean;
  /** The row of an update or delete. By default it is one that the solver chooses, the same for every schema. */
  readonly aim?: Term;
}

/** One value in a row of a result. */
export interface Output {
  readonly name: string;
  readonly value: Value;
}

export interface Sending {
  readonly action: Action;
  /** The rows that the caller is given, other than by a SELECT on a table. */
  readonly shown: Some<readonly Output[]>;
}

export interface Manner {
  /** Follow the rows of code that has no more rights than its caller, which the checks have no need to. */
  readonly followsAll: boolean;
  /** The subject's write, where it is proved that the policies here let through all that those there do. */
  readonly passedAs?: Effect;
}

const NOTHING: Sending["shown"] = () => FALSE;

/** Whatever the caller could send. */
export function anyMessage(world: World, entry: Entry): Message {
  const none = { args: [], columns: new Map(), skipsConflicts: false };
  if (entry.kind === "call") {
    const args = inputParameters(entry.routine).map(({ name, type }, position) =>
      input(world, `${name ?? "argument"}#argument ${position}`, [], type, null, true),
    );
    return { ...none, args };
  }
  if (entry.kind !== "statement" || entry.command === "select" || entry.command === "delete") return none;
  const { relation, command } = entry;
  const columns = writableColumns(world, relation, command).map((index): [string, Assigned] => {
    const column = columnOf(relation, index);
    const named = world.terms.variable(`names ${index}`, BOOL);
    world.chosen.add(named);
    if (column.identity === "always") world.hope(named, "replayable", () => world.terms.not(named));
    return [column.name, { named, value: once(() => input(world, `sent.${index}`, [], column.type, column, true)) }];
  });
  // What a BEFORE trigger writes stays even when ON CONFLICT then drops the row.
  const skipsConflicts = command === "insert" && !relation.view && writesBefore(world, relation, command);
  return { ...none, columns: new Map(columns), skipsConflicts };
}

export function writableColumns(world: World, relation: Relation, command: "insert" | "update"): number[] {
  const permitted = permittedColumns(world.catalog, world.caller, relation, command);
  return permitted.filter((index) => !columnOf(relation, index).generated);
}

export function writesBefore(world: World, relation: Relation, command: WriteCommand): boolean {
  return [true, false]
    .flatMap((perRow) => triggersOn(world, relation, command, "before", perRow))
    .some(({ body }) => hasEffects(world.schema.reach.of(body.statements)));
}

export function send(world: World, entry: Entry, message: Message, manner: Manner): Sending {
  // Any setting that code has changed makes it count as having rights of its own.
  const before: State = manner.followsAll
    ? { ...INITIAL, settings: new Map([["hedgerow.followed", constant(world, TYPE.text, "")]]) }
    : INITIAL;
  const run = new Run(world, before);
  const idle: Action = { entry, before, run, sent: { kind: "read" }, succeeds: TRUE, hits: TRUE, reveals: FALSE };
  if (entry.kind === "call") return call(idle, entry.routine, message);
  if (entry.kind !== "statement") return { action: act(world, entry, before), shown: NOTHING };
  const { relation, command } = entry;
  if (command !== "select") return write(idle, relation, command, message, manner);
  const rows = relation.view ? readRelation(relation, false, callerScope(world, before)) : null;
  return {
    action: hasEffects(entry.reach) ? { ...act(world, entry, before), reveals: FALSE } : idle,
    shown: rows ? (test, via) => rows((row) => test(readable(world, relation, row)), via) : NOTHING,
  };
}

function readable(world: World, relation: Relation, row: Tuple): Output[] {
  return permittedColumns(world.catalog, world.caller, relation, "select").map((index) => ({
    name: columnOf(relation, index).name,
    value: row.get(index),
  }));
}

function call(idle: Action, routine: Routine, { args }: Message): Sending {
  const { run, before } = idle;
  const { world } = run;
  const result = invoke(run, routine, args, routine.returnType, callerScope(world, before), TRUE);
  const action: Action = { ...idle, sent: { kind: "call", args }, succeeds: world.terms.not(result.raises) };
  // What a yes or no reveals is outside a proof.
  const isYesOrNo = familyOf(world.catalog, routine.returnType) === "bool" && !routine.returnsSet;
  if (isYesOrNo || routine.returnType === TYPE.void) return { action, shown: NOTHING };
  const outputsOf = (value: Value): Output[] =>
    (value.fields ? valuesOf(value.fields).map((field) => tainted(world, field, value.taint)) : [value]).map(
      (field, position) => ({ name: String(position), value: field }),
    );
  return { action, shown: (test, via) => result.rows((value) => test(outputsOf(value)), via) };
}

function write(idle: Action, relation: Relation, command: WriteCommand, message: Message, manner: Manner): Sending {
  const { run, before } = idle;
  const { world } = run;
  const { terms } = world;
  const scope = callerScope(world, before);
  const columns: SentRow = new Map(
    (command === "delete" ? [] : writableColumns(world, relation, command)).flatMap((index) => {
      const assigned = message.columns.get(columnOf(relation, index).name);
      return assigned ? [[index, assigned] as const] : [];
    }),
  );
  const isByTrigger = triggersOn(world, relation, command, "instead", true).length > 0;
  const isAimedAt = (old: Tuple, id: Term): Term => {
    if (!isByTrigger) return terms.eq(id, message.aim ?? terms.variable("aimed row", id.sort));
    // Such a view's rows have no identity but their values.
    const aimed = relation.columns.map(({ name, type }) => symbolic(world, `aimed ${name}`, [], type));
    return terms.and(...aimed.map((value, index) => same(world, old.get(index), value)));
  };
  const request: WriteRequest = {
    relation,
    command,
    only: false,
    readsTarget: false,
    proposals: (old, id) => (test) =>
      terms.and(
        old ? isAimedAt(old, must(id)) : TRUE,
        test({ columns, sources: new Map(old ? [[ROW, old]] : []), origin: null }),
      ),
    isSingleRow: true,
    onConflict: message.skipsConflicts ? { keys: null, update: null } : null,
    follows: manner.passedAs,
  };
  const outcome = performWrite(run, request, { scope, guard: TRUE, branch: TRUE });

  const rows: Table<SentRow> = { name: "sent", relation: null, at: () => columns };
  const old = outcome.proposal?.sources.get(ROW) ?? null;
  const isVisible = (row: Tuple | null): Term =>
    row && !relation.view ? passesPolicies(relation, "select", "using", row, scope) : TRUE;
  const canFilter =
    command !== "insert" && permittedColumns(world.catalog, world.caller, relation, "select").length > 0
      ? world.deferred("can filter", () =>
          terms.and(isVisible(old), command === "update" ? isVisible(outcome.row) : TRUE),
        )
      : FALSE;
  const sent: Sent =
    command === "insert"
      ? { kind: "insert", rows, skipsConflicts: message.skipsConflicts }
      : { kind: "change", columns, old, canFilter };
  // The replay finds the rows of an insert among those that are present.
  world.wish(command === "insert" ? "steer" : "filtered", () =>
    command === "insert" ? world.present(rows, terms.variable("sent row", world.rowSort(rows))) : canFilter,
  );
  const { row, hit } = outcome;
  const returns = row && relation.view && (isByTrigger || (command === "insert" && !relation.view.securityInvoker));
  return {
    action: { ...idle, sent, succeeds: terms.not(outcome.raises), hits: hit },
    shown: returns ? (test) => terms.and(hit, test(readable(world, relation, row))) : NOTHING,
  };
}
