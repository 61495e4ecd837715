import { must } from "../../core/unreachable";
import { ROW } from "../../program/ir/types";
import { descendants, relationOf, rootOf } from "../../schema/catalog/lookup";
import { rlsApplies } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { checkTerms, hasNullKey, keysClash, newRowChecks, references } from "./constraints";
import type { EncodingContext } from "./context";
import type { Execution } from "./execution";
import { evaluate } from "./expression";
import { generatedValue } from "./generated";
import { passesPolicies } from "./policies";
import { codeOf, isTrusted, withinBound, withTaint } from "./read";
import { traceAttachedCalls } from "./row-calls";
import { columnIndex, columnOf, makeRow, newRowId, projectRow, type SymbolicRow } from "./rows";
import type { Scope } from "./scope";
import { withRow } from "./scope";
import { rowsIn, type State, withChange, writesOf } from "./state";
import type { Candidate, TableWrite } from "./table-write";
import { rowTriggerEffects, runBeforeRowTriggers } from "./triggers";
import { choose, lazyTuple, nullOf, retyped, same, type Tuple, taintOf, type Value, valuesOf } from "./value";

/** The outcome of writing one row. */
export interface RowAttempt {
  /** The row as it would be stored. Null for a delete. */
  readonly row: SymbolicRow | null;
  readonly proposed: SymbolicRow | null;
  readonly defaults: SymbolicRow | null;
  /** Holds when no trigger skipped the row and ON CONFLICT didn't divert it. The write may still raise. */
  readonly isStored: Term;
  readonly conflicts: Term;
  /** The unique keys that ON CONFLICT covers. */
  readonly arbiters: readonly number[];
  readonly raises: Term;
}

export function defaultValue(relation: Relation, index: number, scope: Scope): Value {
  const { context } = scope;
  const column = columnOf(relation, index);
  if (column.identity) return generatedValue(context, column.type);
  const expr = column.generated ? null : codeOf(context, relation).defaults[index];
  return expr
    ? retyped(context, evaluate(expr, { ...scope, variables: [], results: undefined }), column.type)
    : nullOf(context, column.type);
}

/** In Postgres's order: defaults, BEFORE triggers, generated columns, then policies and constraints. */
export function attemptRow(
  run: Execution,
  write: TableWrite,
  candidate: Candidate,
  guard: Term,
  isFollowed = true,
): RowAttempt {
  const { context } = run;
  const { terms } = context;
  const { request, store, point } = write;
  const { relation, command } = request;
  const { proposal } = candidate;
  const old = candidate.old && withTaint(context, store, candidate.old);
  if (command === "delete") {
    const fired = runBeforeRowTriggers(run, write, candidate, null, guard);
    traceAttachedCalls(run, write, old, null, guard);
    return {
      row: null,
      proposed: null,
      defaults: null,
      isStored: terms.not(fired.skips),
      conflicts: FALSE,
      arbiters: [],
      raises: fired.raises,
    };
  }

  const id = old?.id ?? newRowId(context, store, proposal.origin ? [proposal.origin] : []);
  const asRow = (values: Tuple): SymbolicRow => makeRow(id, old?.existed ?? FALSE, values);
  const namedIndex = (index: number): number =>
    store === relation ? index : columnIndex(relation, columnOf(store, index).name);
  const defaults = lazyTuple(store.columns.length, (index) =>
    namedIndex(index) < 0 ? must(old).get(index) : defaultValue(relation, namedIndex(index), point.scope),
  );
  const proposed = lazyTuple(store.columns.length, (index) => {
    const assigned = proposal.columns.get(namedIndex(index));
    const otherwise = (): Value => old?.get(index) ?? defaults.get(index);
    if (!assigned || assigned.named === FALSE) return otherwise();
    const value = retyped(context, assigned.value() ?? defaults.get(index), columnOf(store, index).type);
    return assigned.named === TRUE ? value : choose(context, assigned.named, value, otherwise());
  });
  const asWritten = (values: Tuple): SymbolicRow =>
    context.taintSource?.includesWrites ? withTaint(context, store, asRow(values)) : asRow(values);
  const fired = runBeforeRowTriggers(run, write, candidate, asWritten(proposed), guard);
  const row = asWritten(withGeneratedColumns(store, must(fired.row), point.scope));
  traceAttachedCalls(run, write, old, row, guard);

  const scope = { ...point.scope, current: context.midStatement ?? run.state };
  const seen = projectRow(row, store, relation);
  const permission = (): Term =>
    request.follows
      ? TRUE
      : terms.and(
          passesPolicies(relation, command, "check", seen, scope),
          request.readsTarget ? passesPolicies(relation, "select", "using", seen, scope) : TRUE,
        );
  const isPermitted = isFollowed ? permission() : context.deferred("permitted", permission);
  const arbiters = [...store.uniqueKeys.keys()].filter(
    (index) => request.onConflict && (request.onConflict.keys?.includes(must(store.uniqueKeys[index]).oid) ?? true),
  );
  const { state } = run;
  const conflicting = (): Term => conflictsOn(context, write, arbiters, row, state);
  const conflicts = isFollowed || !request.onConflict ? conflicting() : context.deferred("conflicts", conflicting);
  const constraints = (): Term =>
    terms.and(
      newRowChecks(context, store, row),
      terms.or(
        conflicts,
        terms.and(hasUniqueKeys(context, write, row, old, state), hasParents(context, write, row, old, state)),
      ),
    );
  // No proof rests on a foreign key's action being refused by another constraint.
  const isIncidental = point.scope.triggerDepth > 0 && !context.watched.has(store);
  const isConsistent = request.follows
    ? context.preferring("replayable", constraints)
    : context[isIncidental ? "postponed" : "deferred"]("constraints", constraints);
  const isValid = terms.and(
    isPermitted,
    withinBound(relation, seen, scope),
    request.alsoChecks?.(seen, withStored(context, scope.current, store, old, row)) ?? TRUE,
    isConsistent,
  );
  const goesOn = terms.not(fired.skips);
  if (run.usesErrorText && context.taintSource) {
    // The detail of a constraint violation quotes the row.
    const violates = terms.and(guard, goesOn, terms.not(fired.raises), isPermitted, terms.not(isConsistent));
    run.errors.push({ guard: violates, message: FALSE, detail: taintOf(context, ...valuesOf(row)), isShown: FALSE });
  }
  const isChecked = terms.and(guard, goesOn, terms.not(fired.raises), isPermitted);
  if (run.showsErrors) noteViolations(run, write, row, old, isChecked, arbiters);
  return {
    row,
    proposed: asRow(proposed),
    defaults: old ? null : asRow(defaults),
    isStored: terms.and(goesOn, terms.not(conflicts)),
    conflicts: terms.and(goesOn, conflicts),
    arbiters,
    raises: terms.or(fired.raises, terms.and(goesOn, terms.not(isValid))),
  };
}

/**
 * The detail of a violated CHECK or NOT NULL quotes the whole row, and that of a key quotes the key. Postgres leaves it
 * out where row-level security applies, so only a definer's write tells the caller more than they may select.
 */
function noteViolations(
  run: Execution,
  write: TableWrite,
  row: SymbolicRow,
  old: SymbolicRow | null,
  isChecked: Term,
  arbiters: readonly number[],
): void {
  const { context, state } = run;
  const { terms, catalog } = context;
  const { store, point } = write;
  const { user } = point.scope;
  if (user === context.caller || rlsApplies(catalog, user, store) || isTrusted(point.scope)) return;
  const note = (columns: readonly (number | null)[], passes: () => Term): void => {
    const quoted = columns.includes(null) ? valuesOf(row) : columns.map((index) => row.get(must(index)));
    const detail = taintOf(context, ...quoted);
    if (detail === FALSE) return;
    const guard = terms.and(
      isChecked,
      context.deferred("violates", () => terms.not(passes())),
    );
    run.errors.push({ guard, message: FALSE, detail });
  };
  const isKept = (columns: readonly (number | null)[]): boolean =>
    old !== null && columns.every((index) => index !== null && row.get(index).term === old.get(index).term);
  note([null], () => terms.and(newRowChecks(context, store, row), ...checkTerms(context, store, row, () => true)));
  // A partition may have constraints of its own.
  for (const partition of store.kind === "partitioned" ? descendants(catalog, store) : [])
    note([null], () => {
      const own = projectRow(row, store, partition);
      const passes = terms.and(
        newRowChecks(context, partition, own),
        ...checkTerms(context, partition, own, () => true),
      );
      return terms.implies(withinBound(partition, own, point.scope), passes);
    });
  for (const [index, { columns }] of store.uniqueKeys.entries())
    if (!arbiters.includes(index) && !isKept(columns))
      note(columns, () => hasUniqueKeys(context, write, row, old, state, index));
  for (const key of store.foreignKeys) note(key.columns, () => hasParents(context, write, row, old, state, [key]));
}

/** The data once this one row has been written. */
function withStored(
  { terms }: EncodingContext,
  state: State,
  table: Relation,
  old: SymbolicRow | null,
  row: SymbolicRow,
): State {
  return withChange(
    state,
    old
      ? { kind: "update", guard: TRUE, table, apply: ({ id }) => ({ when: terms.eq(id, old.id), row }) }
      : { kind: "insert", guard: TRUE, table, rows: (test) => test(row) },
  );
}

/** A generation expression runs as the writer, and a function in it may read other tables despite its declaration. */
function withGeneratedColumns(store: Relation, row: Tuple, writer: Scope): Tuple {
  const { context } = writer;
  const scope = withRow({ ...writer, variables: [], results: undefined }, ROW, row);
  return lazyTuple(row.width, (index) => {
    const column = columnOf(store, index);
    const expr = column.generated ? codeOf(context, store).defaults[index] : null;
    return expr ? retyped(context, evaluate(expr, scope), column.type) : row.get(index);
  });
}

function conflictsOn(
  context: EncodingContext,
  { request, store, isMany }: TableWrite,
  arbiters: readonly number[],
  row: SymbolicRow,
  state: State,
): Term {
  if (!request.onConflict) return FALSE;
  const { terms } = context;
  const clashes = rowsIn(
    context,
    state,
    store,
  )((other) => terms.or(...arbiters.map((index) => keysClash(context, store, index, row, other))), context.exists);
  // The row may also conflict with another of the same statement, or on a key that is not modelled: an exclusion
  // constraint, or a partition's own key.
  const isUnsure =
    arbiters.length === 0 ||
    store.kind === "partitioned" ||
    request.onConflict.keys === null ||
    arbiters.some((index) => !store.uniqueKeys[index]?.plainEquality);
  return terms.or(clashes, terms.and(isUnsure ? TRUE : isMany, context.freeAtom("other conflict")));
}

function hasUniqueKeys(
  context: EncodingContext,
  write: TableWrite,
  row: SymbolicRow,
  old: SymbolicRow | null,
  state: State,
  only?: number,
): Term {
  const { terms } = context;
  const { store, isMany } = write;
  const each = store.uniqueKeys.map((key, index) => {
    if (index !== (only ?? index)) return TRUE;
    const isFree = (): Term =>
      terms.not(
        rowsIn(
          context,
          state,
          store,
        )((other) => {
          // A row that the same update reaches may have given up its key by then.
          const movesAway = old ? terms.or(terms.eq(other.id, old.id), terms.and(isMany, write.reaches(other))) : FALSE;
          return terms.and(keysClash(context, store, index, row, other), terms.not(movesAway));
        }, context.exists),
      );
    return key.plainEquality && (only !== undefined || !isCheckedLater(write, key.deferrable))
      ? isFree()
      : context.preferring("replayable", isFree);
  });
  return terms.and(...each);
}

/** Whether two rows of one INSERT have the same primary key, where that makes the statement fail. */
export function sharesPrimaryKey(context: EncodingContext, write: TableWrite, a: Tuple, b: Tuple): Term {
  const { request, store } = write;
  const index = store.uniqueKeys.findIndex((key) => key.primary && key.plainEquality && !key.deferrable);
  // A BEFORE trigger may move the earlier row out of the way.
  const mayMakeRoom = rowTriggerEffects(context, write, "before").some((effects) => writesOf(effects, store));
  return index < 0 || request.onConflict || mayMakeRoom ? FALSE : keysClash(context, store, index, a, b);
}

/** One statement of a function or trigger may violate a deferrable constraint, and a later one satisfy it again. */
function isCheckedLater({ point, store }: TableWrite, deferrable: boolean): boolean {
  return deferrable && (point.scope.expanding.length > 0 || store.triggers.length > 0);
}

function hasParents(
  context: EncodingContext,
  write: TableWrite,
  row: SymbolicRow,
  old: SymbolicRow | null,
  state: State,
  keys = write.store.foreignKeys,
): Term {
  const { terms, catalog } = context;
  const { store, isMany } = write;
  const each = keys.map((key) => {
    if (!key.enforced) return TRUE;
    const target = relationOf(catalog, key.target);
    const parents = rootOf(catalog, target);
    const isUnchanged = old
      ? terms.and(...key.columns.map((column) => same(context, old.get(column), row.get(column))))
      : FALSE;
    const refers = (parent: Tuple): Term => references(context, key, row, projectRow(parent, parents, target));
    const hasParent = (): Term =>
      terms.or(
        isUnchanged,
        hasNullKey(context, key, row),
        rowsIn(context, state, parents)(refers, context.exists),
        parents === store ? terms.or(refers(row), isMany) : FALSE,
      );
    // An AFTER trigger may run before the key is checked, and add the parent.
    const mayBeAdded = rowTriggerEffects(context, write, "after").some((effects) => {
      const writes = writesOf(effects, parents);
      return writes !== undefined && (writes.insert || key.targetColumns.some((column) => writes.update.has(column)));
    });
    return mayBeAdded || isCheckedLater(write, key.deferrable)
      ? context.preferring("replayable", hasParent)
      : hasParent();
  });
  return terms.and(...each);
}
