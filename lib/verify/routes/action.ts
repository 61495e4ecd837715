import type { Command } from "../../core/types";
import { must, unreachable } from "../../core/unreachable";
import { ROW } from "../../program/ir/types";
import { columnsUsed } from "../../program/ir/walk";
import { isBookkeeping } from "../../schema/catalog/lookup";
import { canUseSchema, permittedColumns } from "../../schema/catalog/privileges";
import type { Relation, Routine } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { invoke } from "../encode/body";
import { isPublicBucket } from "../encode/constraints";
import { hoist } from "../encode/hoist";
import { passesPolicies } from "../encode/policies";
import { inSpotlight, readRelation, storesOf, withinBound } from "../encode/read";
import { type Assigned, once, type Proposal, type WriteOutcome, type WriteRequest } from "../encode/request";
import { columnIndex, columnOf, project, storedTable } from "../encode/rows";
import { type Place, Run, type WriteCommand } from "../encode/run";
import { callerScope } from "../encode/scope";
import { rowsIn, type State } from "../encode/state";
import { triggersOn } from "../encode/triggers";
import { familyOf, TYPE } from "../encode/types";
import { type Tuple, taintOf, type Value } from "../encode/value";
import type { Table, World } from "../encode/world";
import { performWrite } from "../encode/write";
import { account } from "./account";
import type { Entry } from "./entries";
import { input } from "./input";
import { wishFirstPage } from "./paging";

export type SentRow = ReadonlyMap<number, Assigned>;

/** What the caller sends, as terms. The replay turns it into SQL. */
export type Sent =
  | { readonly kind: "read" }
  | { readonly kind: "insert"; readonly rows: Table<SentRow>; readonly skipsConflicts: boolean }
  /** `old` is the row that it is aimed at, as the named relation shows it. */
  | { readonly kind: "change"; readonly columns: SentRow; readonly old: Tuple | null; readonly canFilter: Term }
  | { readonly kind: "call"; readonly args: readonly Value[] }
  | { readonly kind: "account"; readonly columns: SentRow };

/** One step of the caller, run symbolically from some state. */
export interface Action {
  readonly entry: Entry;
  readonly before: State;
  readonly run: Run;
  readonly sent: Sent;
  /** It ends without an error. */
  readonly succeeds: Term;
  /** It writes a row of the relation that it names. */
  readonly hits: Term;
  /** Its result carries something of the row in the spotlight that should stay hidden. */
  readonly reveals: Term;
}

/** With `isUnbound` no privilege or policy binds the step, which shows what they alone refuse. */
export function act(world: World, entry: Entry, before: State, isUnbound = false): Action {
  const run = new Run(world, before);
  const place: Place = { scope: { ...callerScope(world, before), seesAll: isUnbound }, guard: TRUE, branch: TRUE };
  const base = { entry, before, run, succeeds: TRUE, hits: TRUE, reveals: FALSE };
  const ofWrite = (sent: Sent, outcome: WriteOutcome): Action => ({
    ...base,
    sent,
    succeeds: world.terms.not(outcome.raises),
    hits: outcome.hit,
    reveals: entry.kind === "statement" ? returned(world, entry.relation, entry.command, outcome) : FALSE,
  });
  switch (entry.kind) {
    case "statement":
      if (entry.command === "select")
        return { ...base, sent: { kind: "read" }, reveals: select(run, entry.relation, place) };
      return entry.command === "insert"
        ? ofWrite(...insert(run, entry.relation, place))
        : ofWrite(...change(run, entry.relation, entry.command, place));
    case "call":
      return { ...base, ...call(run, entry.routine, place) };
    case "account": {
      const { columns, outcome } = account(run, entry.relation, entry.command, place);
      return ofWrite({ kind: "account", columns }, outcome);
    }
    case "download":
      return { ...base, sent: { kind: "read" }, reveals: download(world, entry.relation, before) };
    default:
      return unreachable(entry);
  }
}

function sentRow(
  world: World,
  relation: Relation,
  command: "insert" | "update",
  name: string,
  id: Term,
  { scope }: Place,
): SentRow {
  const permitted = permittedColumns(world.catalog, world.caller, relation, command);
  const columns = (scope.seesAll && permitted.length === 0 ? [...relation.columns.keys()] : permitted).filter(
    (index) => !columnOf(relation, index).generated,
  );
  return new Map(
    columns.map((index) => {
      const column = columnOf(relation, index);
      const named = world.terms.apply(`${name} names ${index}`, command === "insert" ? [id] : [], BOOL);
      if (named.kind === "apply") world.chosen.add(named.symbol);
      if (column.identity === "always") world.hope(named, "replayable", () => world.terms.not(named));
      if (isBookkeeping(relation, column) || (command === "update" && isHardToFill(world, relation, index)))
        world.hope(named, "tidy", () => world.terms.not(named));
      return [
        index,
        {
          named,
          value: once(() =>
            input(world, `${name}.${index}`, [id], column.type, column, scope.snapshot.changes.length === 0),
          ),
        },
      ];
    }),
  );
}

/** A second value that passes a CHECK on a list or a document is seldom found. */
function isHardToFill({ catalog, schema }: World, relation: Relation, index: number): boolean {
  const checks = schema.program.relations.get(relation.oid)?.checks ?? [];
  return (
    ["json", "array"].includes(familyOf(catalog, columnOf(relation, index).type)) &&
    checks.some((check) => columnsUsed(check, ROW).has(index))
  );
}

function select(run: Run, relation: Relation, { scope, ...place }: Place): Term {
  const { world } = run;
  const { terms, spotlight, catalog, caller } = world;
  const from = [{ kind: "relation", source: ROW, relation: relation.oid, only: false } as const];
  hoist(
    run,
    { kind: "select", types: [], from, where: null, grouping: null, outputs: [], orderBy: [], keeps: "all" },
    { ...place, scope },
  );
  if (!spotlight) return FALSE;
  const readable = permittedColumns(catalog, caller, relation, "select");
  const carries = (row: Tuple): Term => taintOf(world, ...readable.map((index) => row.get(index)));
  if (relation.view) return readRelation(relation, false, scope)(carries, world.exists);

  const store = spotlight.table;
  world.touched.add(relation.oid);
  if (!storesOf(world, relation, false).includes(store)) return FALSE;
  // The question is about one known row, so there is nothing to search for.
  const table = storedTable(world, store);
  return rowsIn(
    world,
    scope.snapshot,
    store,
  )(
    (stored) => {
      const row = project(stored, store, relation);
      return terms.and(
        carries(project(inSpotlight(world, store, stored), store, relation)),
        withinBound(relation, row, scope),
        passesPolicies(relation, "select", "using", row, scope),
      );
    },
    (some, body) =>
      some === table ? terms.and(world.present(table, spotlight.id), body(some.at(spotlight.id))) : FALSE,
  );
}

function insert(run: Run, relation: Relation, place: Place): [Sent, WriteOutcome] {
  const { world } = run;
  const name = world.uniqueName(`sent to ${relation.name}`);
  const rows: Table<SentRow> = {
    name,
    relation: null,
    at: (id) => world.cached(`${name} ${id.id}`, () => sentRow(world, relation, "insert", name, id, place)),
  };
  const ids: Table<Term> = { name, relation: null, at: (id) => id };
  // What a BEFORE trigger writes stays even when ON CONFLICT then drops the row.
  const skipsConflicts =
    !relation.view &&
    relation.triggers.some((trigger, index) => {
      const body = world.schema.program.relations.get(relation.oid)?.triggers[index]?.body;
      return (
        trigger.timing === "before" &&
        trigger.commands.includes("insert") &&
        body !== undefined &&
        world.schema.reach.of(body.statements).writes.size > 0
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
  return [{ kind: "insert", rows, skipsConflicts }, performWrite(run, request, place)];
}

/** An UPDATE or DELETE that doesn't read, which is bounded by the least. It may pick its rows as it likes. */
function change(
  run: Run,
  relation: Relation,
  command: Exclude<WriteCommand, "insert">,
  place: Place,
): [Sent, WriteOutcome] {
  const { world } = run;
  const { terms } = world;
  const name = world.uniqueName(`${command} of ${relation.name}`);
  const request: WriteRequest = {
    relation,
    command,
    only: false,
    readsTarget: false,
    proposals: (old, rowId) => (test) => {
      const id = must(rowId);
      const columns =
        command === "update"
          ? world.cached(`${name} ${id.id}`, () => sentRow(world, relation, command, name, id, place))
          : new Map();
      const proposal: Proposal = { columns, sources: new Map([[ROW, must(old)]]), origin: null };
      return terms.and(terms.apply(`${name} picks`, [id], BOOL), test(proposal));
    },
    isSingleRow: false,
    onConflict: null,
  };
  const outcome = performWrite(run, request, place);
  const old = outcome.proposal?.sources.get(ROW) ?? null;
  const isVisible = (row: Tuple | null): Term =>
    row && !relation.view ? passesPolicies(relation, "select", "using", row, place.scope) : TRUE;
  const canRead = place.scope.seesAll || permittedColumns(world.catalog, world.caller, relation, "select").length > 0;
  const canFilter = canRead
    ? world.deferred("can filter", () =>
        terms.and(isVisible(old), command === "update" ? isVisible(outcome.row) : TRUE),
      )
    : FALSE;
  world.wish("filtered", () => canFilter);
  return [{ kind: "change", columns: outcome.proposal?.columns ?? new Map(), old, canFilter }, outcome];
}

/** RETURNING shows only what a SELECT would, unless a view's trigger or its owner's rights make the row. */
function returned(world: World, view: Relation, command: Command, { hit, row }: WriteOutcome): Term {
  if (!world.spotlight || !view.view || !row || command === "select") return FALSE;
  const isMadeByCode =
    triggersOn(world, view, command, "instead", true).length > 0 ||
    (command === "insert" && !view.view.securityInvoker);
  const readable = isMadeByCode ? permittedColumns(world.catalog, world.caller, view, "select") : [];
  return world.terms.and(hit, taintOf(world, ...readable.map((index) => row.get(index))));
}

export function inputParameters(routine: Routine): Routine["parameters"] {
  return routine.parameters.filter(({ mode }) => mode === "in" || mode === "inout" || mode === "variadic");
}

function call(run: Run, routine: Routine, { scope }: Place): Pick<Action, "sent" | "succeeds" | "reveals"> {
  const { world } = run;
  const isFirstStep = scope.snapshot.changes.length === 0;
  const args = inputParameters(routine).map(({ name, type }) => {
    const argument = input(world, world.uniqueName(name ?? "argument"), [], type, null, isFirstStep);
    if (name) wishFirstPage(world, routine, name, argument);
    return argument;
  });
  const result = invoke(run, routine, args, routine.returnType, scope, TRUE);
  // What a yes or no reveals is outside a proof.
  const isSilent =
    !world.spotlight ||
    routine.returnType === TYPE.void ||
    (familyOf(world.catalog, routine.returnType) === "bool" && !routine.returnsSet);
  const reveals = isSilent ? FALSE : result.rows((value) => taintOf(world, value), world.exists);
  return { sent: { kind: "call", args }, succeeds: world.terms.not(result.raises), reveals };
}

/** No policy is consulted for a public bucket. */
function download(world: World, objects: Relation, state: State): Term {
  const { terms } = world;
  const isServed = (row: Tuple): Term => {
    const name = row.get(columnIndex(objects, "name"));
    return terms.and(
      isPublicBucket(world, row.get(columnIndex(objects, "bucket_id"))),
      terms.not(name.isNull),
      name.taint,
    );
  };
  return rowsIn(world, state, objects)((row) => isServed(inSpotlight(world, objects, row)), world.exists);
}

/** Lets the caller's own SELECT on a stored row decide whether one of its values is a secret to them. */
export function knowSecretsByReading(world: World): void {
  const { catalog, caller } = world;
  world.canRead = (relation, id, column) => {
    if (
      !canUseSchema(catalog, caller, relation.schema) ||
      !permittedColumns(catalog, caller, relation, "select").includes(column)
    )
      return FALSE;
    // A policy that shows the row to whoever sends the secret doesn't give the secret away.
    const isVisible = passesPolicies(
      relation,
      "select",
      "using",
      storedTable(world, relation).at(id),
      callerScope(world),
    );
    return world.dependsOnCaller(isVisible) ? FALSE : isVisible;
  };
}
