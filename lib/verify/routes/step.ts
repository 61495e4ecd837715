import type { Command } from "../../core/types";
import { must, unreachable } from "../../core/unreachable";
import { ROW } from "../../program/ir/types";
import { columnsUsed } from "../../program/ir/walk";
import { findRelation, isBookkeeping } from "../../schema/catalog/lookup";
import { canUseSchema, permittedColumns } from "../../schema/catalog/privileges";
import type { Catalog, Oid, Relation, Routine } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { invoke } from "../encode/body";
import { isPublicBucket } from "../encode/constraints";
import type { EncodingContext, SymbolicTable } from "../encode/context";
import { Execution, type ProgramPoint, type WriteCommand } from "../encode/execution";
import { hoist } from "../encode/hoist";
import { asInput } from "../encode/input-parts";
import { defaultValue } from "../encode/new-row";
import { pick } from "../encode/pick";
import { passesPolicies } from "../encode/policies";
import { readRelation, storesOf, withinBound, withTaint } from "../encode/read";
import { type Assigned, once, type Proposal, type WriteOutcome, type WriteRequest } from "../encode/request";
import { returnedToCaller } from "../encode/returning";
import { tracePolicyCalls } from "../encode/row-calls";
import { columnIndex, columnOf, projectRow, storedTable } from "../encode/rows";
import type { Scope } from "../encode/scope";
import { callerScope } from "../encode/scope";
import { rowsIn, type State } from "../encode/state";
import { familyOf, TYPE } from "../encode/types";
import { chooseTuple, recordValue, same, type Tuple, tainted, taintOf, truthOf, type Value } from "../encode/value";
import { upsertThrough } from "../encode/view-upsert";
import { performWrite } from "../encode/write";
import { encodeAccountWrite } from "./account";
import type { EntryPoint } from "./entry-points";
import { FlagFilters } from "./flags";
import { callerInput } from "./input";
import { preferFirstPage } from "./paging";

export type SentRow = ReadonlyMap<number, Assigned>;

/** What the caller sends, as terms. The replay turns it into SQL. */
export type Sent =
  | { readonly kind: "read" }
  | { readonly kind: "insert"; readonly rows: SymbolicTable<SentRow>; readonly skipsConflicts: boolean }
  /** `old` is the targeted row, with the columns of the relation that the statement names. */
  | { readonly kind: "change"; readonly columns: SentRow; readonly old: Tuple | null; readonly canFilter: Term }
  | { readonly kind: "call"; readonly args: readonly Value[] }
  | { readonly kind: "account"; readonly columns: SentRow };

/** One step of the caller, run symbolically from some state. */
export interface SymbolicStep {
  readonly entry: EntryPoint;
  readonly before: State;
  readonly run: Execution;
  readonly sent: Sent;
  /** For a statement that writes: what it proposes for the row that is tracked. */
  readonly proposal?: Proposal | null;
  /** True if the step ends without an error. */
  readonly succeeds: Term;
  /** True if the step writes a row of the relation that it names. */
  readonly hits: Term;
  /** True if the step's result is tainted by a hidden column of the taint source. */
  readonly reveals: Term;
  /** The filters that the caller may put on the result. */
  readonly filters?: FlagFilters;
}

/** With `ignoresAccessRules`, privileges and policies don't apply, which isolates what they alone refuse. */
export function encodeStep(
  context: EncodingContext,
  entry: EntryPoint,
  before: State,
  ignoresAccessRules = false,
): SymbolicStep {
  return committed(encodeUntilCommit(context, entry, before, ignoresAccessRules));
}

/** Ends a step's transaction, which fires its deferred triggers. */
export function committed(step: SymbolicStep): SymbolicStep {
  const { run } = step;
  const { terms } = run.context;
  const succeeds = terms.and(step.succeeds, terms.not(run.commit(step.succeeds)));
  for (const part of ["headers", "status"])
    run.noteEscape(TRUE, run.state.settings.get(`response.${part}`), `the ${part} of the API's response`);
  return { ...step, succeeds, reveals: terms.or(step.reveals, ...run.escapes) };
}

function encodeUntilCommit(
  context: EncodingContext,
  entry: EntryPoint,
  before: State,
  ignoresAccessRules: boolean,
): SymbolicStep {
  const run = new Execution(context, before, true);
  const point: ProgramPoint = {
    scope: { ...callerScope(context, before), seesAll: ignoresAccessRules },
    guard: TRUE,
    branch: TRUE,
  };
  const base = { entry, before, run, succeeds: TRUE, hits: TRUE, reveals: FALSE };
  const ofWrite = (sent: Sent, outcome: WriteOutcome): SymbolicStep => ({
    ...base,
    sent,
    succeeds: context.terms.not(outcome.raises),
    hits: outcome.hit,
    proposal: outcome.proposal,
    reveals: entry.kind === "statement" ? returned(run, entry.relation, entry.command, outcome) : FALSE,
  });
  switch (entry.kind) {
    case "statement":
      if (entry.command === "select") return { ...base, sent: { kind: "read" }, ...select(run, entry.relation, point) };
      return entry.command === "insert"
        ? ofWrite(...insert(run, entry.relation, point))
        : ofWrite(...change(run, entry.relation, entry.command, point));
    case "call":
      return { ...base, ...call(run, entry, point) };
    case "account": {
      const { columns, outcome } = encodeAccountWrite(run, entry.relation, entry.command, point);
      return ofWrite({ kind: "account", columns }, outcome);
    }
    case "download":
      return { ...base, sent: { kind: "read" }, reveals: download(context, entry.relation, before) };
    default:
      return unreachable(entry);
  }
}

function sentRow(
  context: EncodingContext,
  relation: Relation,
  command: "insert" | "update",
  name: string,
  id: Term,
  { scope }: ProgramPoint,
): SentRow {
  const permitted = permittedColumns(context.catalog, context.caller, relation, command);
  const columns = (scope.seesAll && permitted.length === 0 ? [...relation.columns.keys()] : permitted).filter(
    (index) => !columnOf(relation, index).generated,
  );
  return new Map(
    columns.map((index) => {
      const column = columnOf(relation, index);
      const named = context.terms.apply(`${name} names ${index}`, command === "insert" ? [id] : [], BOOL);
      if (named.kind === "apply") context.callerChosen.add(named.symbol);
      if (column.identity === "always") context.prefer(named, "replayable", () => context.terms.not(named));
      if (isBookkeeping(relation, column) || (command === "update" && isHardToFill(context, relation, index)))
        context.prefer(named, "tidy", () => context.terms.not(named));
      return [
        index,
        {
          named,
          value: once(() => {
            const isFirstStep = scope.snapshot.changes.length === 0;
            const input = callerInput(context, `${name}.${index}`, [id], column.type, column, isFirstStep);
            const byDefault = command === "update" ? defaultTaint(relation, index, scope) : FALSE;
            return tainted(context, isFirstStep ? asInput(context, index, input) : input, byDefault);
          }),
        },
      ];
    }),
  );
}

/** An update may set a column to its default, which may read the taint source. */
function defaultTaint(relation: Relation, index: number, scope: Scope): Term {
  const { context } = scope;
  const { taintSource, schema, terms } = context;
  const fallback = schema.program.relations.get(relation.oid)?.defaults[index];
  if (!taintSource || !fallback || !schema.effects.of(fallback).reads.has(taintSource.table.oid)) return FALSE;
  const what = `an update that resets ${relation.name}.${columnOf(relation, index).name} to its default`;
  const isReset = context.undecidable({ what, location: relation.location, routine: null });
  return terms.and(isReset, taintOf(context, defaultValue(relation, index, scope)));
}

/** Whether the column is an array or JSON under a CHECK. The replay seldom finds a second value that passes one. */
function isHardToFill({ catalog, schema }: EncodingContext, relation: Relation, index: number): boolean {
  const checks = schema.program.relations.get(relation.oid)?.checks ?? [];
  return (
    ["json", "array"].includes(familyOf(catalog, columnOf(relation, index).type)) &&
    checks.some((check) => columnsUsed(check, ROW).has(index))
  );
}

function select(
  run: Execution,
  relation: Relation,
  { scope, ...point }: ProgramPoint,
): Pick<SymbolicStep, "reveals" | "filters"> {
  const { context } = run;
  const { terms, taintSource, catalog, caller } = context;
  const from = [{ kind: "relation", source: ROW, relation: relation.oid, only: false } as const];
  hoist(
    run,
    { kind: "select", types: [], from, where: null, grouping: null, outputs: [], orderBy: [], keeps: "all" },
    { ...point, scope },
  );
  if (!taintSource) return { reveals: FALSE };
  tracePolicyCalls(run, relation, { ...point, scope });
  const readable = permittedColumns(catalog, caller, relation, "select");
  const carries = (row: Tuple): Term => taintOf(context, ...readable.map((index) => row.get(index)));
  if (relation.view) {
    const filters = new FlagFilters(context, relation.columns, readable);
    const shows = (row: Tuple): Term => terms.or(carries(row), filters.reveal(row));
    return { reveals: readRelation(relation, false, scope)(shows, context.exists), filters };
  }

  const store = taintSource.table;
  context.touched.add(relation.oid);
  if (!storesOf(context, relation, false).includes(store)) return { reveals: FALSE };
  // The taint source is one known row, so no quantifier is needed.
  const table = storedTable(context, store);
  const reveals = rowsIn(
    context,
    scope.snapshot,
    store,
  )(
    (stored) => {
      const row = projectRow(stored, store, relation);
      return terms.and(
        carries(projectRow(withTaint(context, store, stored), store, relation)),
        withinBound(relation, row, scope),
        passesPolicies(relation, "select", "using", row, scope),
      );
    },
    (some, body) =>
      some === table ? terms.and(context.present(table, taintSource.id), body(some.at(taintSource.id))) : FALSE,
  );
  return { reveals };
}

function insert(run: Execution, relation: Relation, point: ProgramPoint): [Sent, WriteOutcome] {
  const { context } = run;
  const name = context.uniqueName(`sent to ${relation.name}`);
  const rows: SymbolicTable<SentRow> = {
    name,
    relation: null,
    at: (id) => context.cached(`${name} ${id.id}`, () => sentRow(context, relation, "insert", name, id, point)),
  };
  const ids: SymbolicTable<Term> = { name, relation: null, at: (id) => id };
  // A BEFORE trigger's writes persist even if ON CONFLICT then skips the row.
  const skipsConflicts =
    !relation.view &&
    relation.triggers.some((trigger, index) => {
      const body = context.schema.program.relations.get(relation.oid)?.triggers[index]?.body;
      return (
        trigger.timing === "before" &&
        trigger.commands.includes("insert") &&
        body !== undefined &&
        context.schema.effects.of(body.statements).writes.size > 0
      );
    });
  const request: WriteRequest = {
    relation,
    command: "insert",
    only: false,
    readsTarget: false,
    proposals: () => (test, via) => via(ids, (id) => test({ columns: rows.at(id), sources: new Map(), origin: id })),
    isSingleRow: false,
    onConflict: skipsConflicts ? { keys: null, update: null } : null,
  };
  return [{ kind: "insert", rows, skipsConflicts }, performWrite(run, request, point)];
}

/** An UPDATE or DELETE of any set of rows. It reads no column, so select policies don't restrict it. */
function change(
  run: Execution,
  relation: Relation,
  command: Exclude<WriteCommand, "insert">,
  point: ProgramPoint,
): [Sent, WriteOutcome] {
  const { context } = run;
  const { terms } = context;
  const name = context.uniqueName(`${command} of ${relation.name}`);
  const request: WriteRequest = {
    relation,
    command,
    only: false,
    readsTarget: false,
    proposals: (old, rowId) => (test) => {
      const id = must(rowId);
      const columns =
        command === "update"
          ? context.cached(`${name} ${id.id}`, () => sentRow(context, relation, command, name, id, point))
          : new Map();
      const proposal: Proposal = { columns, sources: new Map([[ROW, must(old)]]), origin: null };
      return terms.and(terms.apply(`${name} picks`, [id], BOOL), test(proposal));
    },
    isSingleRow: context.changesOneRow,
    onConflict: null,
    viewUpsert: command === "update" ? upsertThrough(relation, point.scope) : undefined,
  };
  const outcome = performWrite(run, request, point);
  const old = outcome.proposal?.sources.get(ROW) ?? null;
  const isVisible = (row: Tuple | null): Term =>
    row && !relation.view ? passesPolicies(relation, "select", "using", row, point.scope) : TRUE;
  const canRead =
    point.scope.seesAll || permittedColumns(context.catalog, context.caller, relation, "select").length > 0;
  const canFilter = canRead
    ? context.deferred("can filter", () =>
        terms.and(isVisible(old), command === "update" ? isVisible(outcome.row) : TRUE),
      )
    : FALSE;
  context.preferGlobally("filtered", () => canFilter);
  return [{ kind: "change", columns: outcome.proposal?.columns ?? new Map(), old, canFilter }, outcome];
}

function returned(run: Execution, relation: Relation, command: Command, outcome: WriteOutcome): Term {
  const { context } = run;
  const result = command === "select" ? null : returnedToCaller(run, relation, command, outcome);
  if (!result) return FALSE;
  const readable = permittedColumns(context.catalog, context.caller, relation, "select");
  return context.terms.and(result.when, taintOf(context, ...readable.map((index) => result.row.get(index))));
}

export function inputParameters(routine: Routine): Routine["parameters"] {
  return routine.parameters.filter(({ mode }) => mode === "in" || mode === "inout" || mode === "variadic");
}

function call(
  run: Execution,
  { routine, rowsOf }: Extract<EntryPoint, { kind: "call" }>,
  { scope }: ProgramPoint,
): Pick<SymbolicStep, "sent" | "succeeds" | "reveals" | "filters"> {
  const { context } = run;
  const isFirstStep = scope.snapshot.changes.length === 0;
  const row =
    rowsOf && pick(context, readRelation(rowsOf, false, scope), (when, a, b) => chooseTuple(context, when, a, b));
  const isCalled = rowsOf ? (row?.found ?? FALSE) : TRUE;
  const args = inputParameters(routine).map(({ name, type }, position) => {
    if (row) return recordValue(context, type, row.member);
    const argument = callerInput(context, context.uniqueName(name ?? "argument"), [], type, null, isFirstStep);
    if (name) preferFirstPage(context, routine, name, argument);
    return isFirstStep ? asInput(context, position, argument) : argument;
  });
  const result = invoke(run, routine, args, routine.returnType, scope, isCalled);
  // Proofs don't cover what a boolean result reveals.
  const isSilent =
    !context.taintSource ||
    routine.returnType === TYPE.void ||
    (familyOf(context.catalog, routine.returnType) === "bool" && !routine.returnsSet);
  const columns = routine.returnsSet && !rowsOf ? resultColumns(context.catalog, routine) : [];
  const filters = new FlagFilters(context, columns, [...columns.keys()]);
  const shows = (value: Value): Term =>
    context.terms.or(taintOf(context, value), value.fields ? filters.reveal(value.fields) : FALSE);
  const reveals = isSilent ? FALSE : result.rows(shows, context.exists);
  return {
    sent: { kind: "call", args },
    succeeds: context.terms.and(isCalled, context.terms.not(result.raises)),
    reveals,
    filters,
  };
}

function resultColumns(
  catalog: Catalog,
  { parameters, returnType }: Routine,
): readonly { name: string | null; type: Oid }[] {
  const shape = catalog.types.get(returnType)?.shape;
  return shape?.kind === "composite"
    ? shape.fields
    : parameters.filter(({ mode }) => mode !== "in" && mode !== "variadic");
}

/** No policy is consulted for a public bucket. */
function download(context: EncodingContext, objects: Relation, state: State): Term {
  const { terms } = context;
  const buckets = must(findRelation(context.catalog, "storage", "buckets"));
  const isPublic = (id: Value): Term => {
    if (state.changes.length === 0) return isPublicBucket(context, id);
    const column = (bucket: Tuple, name: string): Value => bucket.get(columnIndex(buckets, name));
    return rowsIn(
      context,
      state,
      buckets,
    )(
      (bucket) => terms.and(same(context, column(bucket, "id"), id), truthOf(context, column(bucket, "public")).isTrue),
      context.exists,
    );
  };
  const isServed = (row: Tuple): Term => {
    const name = row.get(columnIndex(objects, "name"));
    return terms.and(isPublic(row.get(columnIndex(objects, "bucket_id"))), terms.not(name.isNull), name.taint);
  };
  return rowsIn(context, state, objects)((row) => isServed(withTaint(context, objects, row)), context.exists);
}

/** Sets `context.canRead`: a stored value is no secret to a caller whose own SELECT returns it. */
export function installReadabilityTest(context: EncodingContext): void {
  const { catalog, caller } = context;
  context.canRead = (relation, id, column) => {
    if (
      !canUseSchema(catalog, caller, relation.schema) ||
      !permittedColumns(catalog, caller, relation, "select").includes(column)
    )
      return FALSE;
    // A policy that shows the row only to a caller who supplies the secret doesn't reveal the secret.
    const isVisible = passesPolicies(
      relation,
      "select",
      "using",
      storedTable(context, relation).at(id),
      callerScope(context),
    );
    return context.dependsOnCaller(isVisible) ? FALSE : isVisible;
  };
}
