/** Encodes one step of the caller on either schema, with the same input. A statement here writes one row. */

import { must } from "../../core/unreachable";
import { ROW } from "../../program/ir/types";
import { permittedColumns } from "../../schema/catalog/privileges";
import type { Relation, Routine } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { invoke } from "../encode/body";
import type { EncodingContext, SymbolicTable } from "../encode/context";
import { Execution, type RowEffect, type WriteCommand } from "../encode/execution";
import { hasEffects } from "../encode/hoist";
import { passesPolicies } from "../encode/policies";
import { readRelation } from "../encode/read";
import { type Assigned, once, type WriteRequest } from "../encode/request";
import { returnedToCaller } from "../encode/returning";
import { columnOf } from "../encode/rows";
import { callerScope } from "../encode/scope";
import { INITIAL, type State } from "../encode/state";
import { triggersOn } from "../encode/triggers";
import { familyOf, TYPE } from "../encode/types";
import { constant, type SymbolicSet, same, symbolic, type Tuple, tainted, type Value, valuesOf } from "../encode/value";
import { performWrite } from "../encode/write";
import type { EntryPoint } from "../routes/entry-points";
import { callerInput } from "../routes/input";
import { committed, encodeStep, inputParameters, type Sent, type SentRow, type SymbolicStep } from "../routes/step";

export interface StepInput {
  readonly args: readonly Value[];
  /** The values sent, by column name. A schema ignores columns that it lacks or that the caller may not write. */
  readonly columns: ReadonlyMap<string, Assigned>;
  readonly skipsConflicts: boolean;
  /** The row of an update or delete. By default it is one that the solver chooses, the same for every schema. */
  readonly aim?: Term;
}

/** One value in a row of a result. */
export interface ResultValue {
  readonly name: string;
  readonly value: Value;
}

export interface SentStep {
  readonly action: SymbolicStep;
  /** The rows that the caller is given, other than by a SELECT on a table. */
  readonly shown: SymbolicSet<readonly ResultValue[]>;
}

export interface SendOptions {
  /** Also track rows through invoker code, which a check can skip. */
  readonly followsAll: boolean;
  /** The subject's write, set when the other schema's policies are proved to admit whatever the subject's do. */
  readonly passedAs?: RowEffect;
  /** Whether this is the other schema's run, in which all that the caller receives counts, by whatever rights. */
  readonly isOthers?: boolean;
}

const NOTHING: SentStep["shown"] = () => FALSE;

/**
 * A fully symbolic input for an entry point. `mayConflict` allows ON CONFLICT, which may drop the row, so that no rule
 * judges it.
 */
export function symbolicInput(context: EncodingContext, entry: EntryPoint, mayConflict: boolean): StepInput {
  const none = { args: [], columns: new Map(), skipsConflicts: false };
  if (entry.kind === "call") {
    const args = inputParameters(entry.routine).map(({ name, type }, position) =>
      callerInput(context, `${name ?? "argument"}#argument ${position}`, [], type, null, true),
    );
    return { ...none, args };
  }
  if (entry.kind !== "statement" || entry.command === "select" || entry.command === "delete") return none;
  const { relation, command } = entry;
  const columns = writableColumns(context, relation, command).map((index): [string, Assigned] => {
    const column = columnOf(relation, index);
    const named = context.terms.variable(`names ${index}`, BOOL);
    context.callerChosen.add(named);
    if (column.identity === "always") context.prefer(named, "replayable", () => context.terms.not(named));
    return [
      column.name,
      { named, value: once(() => callerInput(context, `sent.${index}`, [], column.type, column, true)) },
    ];
  });
  // What a BEFORE trigger writes stays even when ON CONFLICT then drops the row.
  const skipsConflicts =
    mayConflict && command === "insert" && !relation.view && writesBefore(context, relation, command);
  return { ...none, columns: new Map(columns), skipsConflicts };
}

export function writableColumns(context: EncodingContext, relation: Relation, command: "insert" | "update"): number[] {
  const permitted = permittedColumns(context.catalog, context.caller, relation, command);
  return permitted.filter((index) => !columnOf(relation, index).generated);
}

export function writesBefore(context: EncodingContext, relation: Relation, command: WriteCommand): boolean {
  return [true, false]
    .flatMap((perRow) => triggersOn(context, relation, command, "before", perRow))
    .some(({ body }) => hasEffects(context.schema.effects.of(body.statements)));
}

export function send(context: EncodingContext, entry: EntryPoint, message: StepInput, options: SendOptions): SentStep {
  // Code that runs under a changed setting is tracked like definer code, so a dummy setting forces tracking.
  const before: State = options.followsAll
    ? { ...INITIAL, settings: new Map([["hedgerow.followed", constant(context, TYPE.text, "")]]) }
    : INITIAL;
  const run = new Execution(context, before, true);
  const idle: SymbolicStep = { entry, before, run, sent: { kind: "read" }, succeeds: TRUE, hits: TRUE, reveals: FALSE };
  if (entry.kind === "call") return call(idle, entry.routine, message);
  if (entry.kind !== "statement") return { action: encodeStep(context, entry, before), shown: NOTHING };
  const { relation, command } = entry;
  if (command !== "select") return write(idle, relation, command, message, options);
  const rows = relation.view ? readRelation(relation, false, callerScope(context, before)) : null;
  return {
    action: hasEffects(entry.effects) ? { ...encodeStep(context, entry, before), reveals: FALSE } : idle,
    shown: rows ? (test, via) => rows((row) => test(readable(context, relation, row)), via) : NOTHING,
  };
}

function readable(context: EncodingContext, relation: Relation, row: Tuple): ResultValue[] {
  return permittedColumns(context.catalog, context.caller, relation, "select").map((index) => ({
    name: columnOf(relation, index).name,
    value: row.get(index),
  }));
}

function call(idle: SymbolicStep, routine: Routine, { args }: StepInput): SentStep {
  const { run, before } = idle;
  const { context } = run;
  const result = invoke(run, routine, args, routine.returnType, callerScope(context, before), TRUE);
  const action = committed({ ...idle, sent: { kind: "call", args }, succeeds: context.terms.not(result.raises) });
  // What a yes or no reveals is outside a proof.
  const isYesOrNo = familyOf(context.catalog, routine.returnType) === "bool" && !routine.returnsSet;
  if (isYesOrNo || routine.returnType === TYPE.void) return { action, shown: NOTHING };
  const outputsOf = (value: Value): ResultValue[] =>
    (value.fields ? valuesOf(value.fields).map((field) => tainted(context, field, value.taint)) : [value]).map(
      (field, position) => ({ name: String(position), value: field }),
    );
  return { action, shown: (test, via) => result.rows((value) => test(outputsOf(value)), via) };
}

function write(
  idle: SymbolicStep,
  relation: Relation,
  command: WriteCommand,
  message: StepInput,
  options: SendOptions,
): SentStep {
  const { run, before } = idle;
  const { context } = run;
  const { terms } = context;
  const scope = callerScope(context, before);
  const columns: SentRow = new Map(
    (command === "delete" ? [] : writableColumns(context, relation, command)).flatMap((index) => {
      const assigned = message.columns.get(columnOf(relation, index).name);
      return assigned ? [[index, assigned] as const] : [];
    }),
  );
  const isByTrigger = triggersOn(context, relation, command, "instead", true).length > 0;
  const isAimedAt = (old: Tuple, id: Term): Term => {
    if (!isByTrigger) return terms.eq(id, message.aim ?? terms.variable("aimed row", id.sort));
    // Such a view's rows have no identity but their values.
    const aimed = relation.columns.map(({ name, type }) => symbolic(context, `aimed ${name}`, [], type));
    return terms.and(...aimed.map((value, index) => same(context, old.get(index), value)));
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
    follows: options.passedAs,
  };
  const outcome = performWrite(run, request, { scope, guard: TRUE, branch: TRUE });

  const rows: SymbolicTable<SentRow> = { name: "sent", relation: null, at: () => columns };
  const old = outcome.proposal?.sources.get(ROW) ?? null;
  const isVisible = (row: Tuple | null): Term =>
    row && !relation.view ? passesPolicies(relation, "select", "using", row, scope) : TRUE;
  const canFilter =
    command !== "insert" && permittedColumns(context.catalog, context.caller, relation, "select").length > 0
      ? context.deferred("can filter", () =>
          terms.and(isVisible(old), command === "update" ? isVisible(outcome.row) : TRUE),
        )
      : FALSE;
  const sent: Sent =
    command === "insert"
      ? { kind: "insert", rows, skipsConflicts: message.skipsConflicts }
      : { kind: "change", columns, old, canFilter };
  // The replay finds the rows of an insert among those that are present.
  context.preferGlobally(command === "insert" ? "steer" : "filtered", () =>
    command === "insert" ? context.present(rows, terms.variable("sent row", context.rowSort(rows))) : canFilter,
  );
  const returned = returnedToCaller(run, relation, command, outcome, options.isOthers);
  return {
    action: committed({ ...idle, sent, succeeds: terms.not(outcome.raises), hits: outcome.hit }),
    shown: returned ? (test) => terms.and(returned.when, test(readable(context, relation, returned.row))) : NOTHING,
  };
}
