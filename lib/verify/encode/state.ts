import { getOrCreate } from "../../core/collections";
import { unreachable } from "../../core/unreachable";
import type { EffectSummary, WriteKinds } from "../../program/ir/types";
import type { Oid, Relation } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext, RowBinder, SymbolicTable } from "./context";
import { once } from "./request";
import { chooseRow, columnOf, makeRow, newRowId, type SymbolicRow, storedTable } from "./rows";
import { settingValue } from "./session";
import { TYPE } from "./types";
import { anyValue, choose, lazyTuple, type SymbolicSet, symbolic, tainted, type Value } from "./value";

/** One write, as a function on rows. It takes effect where `guard` holds. */
export type StateChange = {
  readonly guard: Term /** The functions and views that it was made in. */;
  readonly within?: readonly Oid[];
} & (
  | { readonly kind: "insert"; readonly table: Relation; readonly rows: SymbolicSet<SymbolicRow> }
  | {
      readonly kind: "update";
      readonly table: Relation;
      readonly apply: (old: SymbolicRow) => { when: Term; row: SymbolicRow };
      /** True for a column that it leaves as it was in every row. Reading one then needs no `apply`. */
      readonly keeps?: (column: number) => boolean;
    }
  | { readonly kind: "delete"; readonly table: Relation; readonly when: (old: SymbolicRow) => Term }
  /** Havoc: over-approximates every write that `summary` allows. */
  | { readonly kind: "unknown"; readonly name: string; readonly summary: EffectSummary }
);

/** The database at some moment: its initial rows, whatever they are, and the changes since. */
export interface State {
  readonly changes: readonly StateChange[];
  /** Custom settings that code has set since the statement began. */
  readonly settings: ReadonlyMap<string, Value>;
  /** True for a database with no rows at all. */
  readonly isEmpty: boolean;
  /** How many of the changes had been made when the caller last got a new token. Absent if they never did. */
  readonly tokenIssuedAt?: number;
  /** Set during a step that others follow: its position. Each such step has a clock of its own. */
  readonly moment?: number | undefined;
}

export const INITIAL: State = { changes: [], settings: new Map(), isEmpty: false };
export const EMPTY: State = { ...INITIAL, isEmpty: true };

export function withChange(state: State, change: StateChange): State {
  return change.guard === FALSE ? state : { ...state, changes: [...state.changes, change] };
}

export function havoc(
  context: EncodingContext,
  state: State,
  guard: Term,
  summary: EffectSummary,
  within?: readonly Oid[],
): State {
  const unsettled = summary.settings.size > 0 ? withUnknownSettings(context, state, guard, summary.settings) : state;
  if (!summary.anything && summary.writes.size === 0) return unsettled;
  return withChange(unsettled, { kind: "unknown", guard, name: context.uniqueName("unknown write"), summary, within });
}

function withUnknownSettings(context: EncodingContext, state: State, guard: Term, names: ReadonlySet<string>): State {
  const settings = new Map(state.settings);
  for (const name of names) {
    const opaque = { what: `code that changes the setting ${name}`, location: null, routine: null };
    // The setting may now hold a value of the taint source.
    const taint = context.taintSource ? context.freeAtom("setting holds the row", opaque) : FALSE;
    const unknown = tainted(context, anyValue(context, "setting", TYPE.text, opaque), taint);
    settings.set(name, choose(context, guard, unknown, settings.get(name) ?? settingValue(context, name)));
  }
  return { ...state, settings };
}

/** The writes to a table that an effect summary allows. */
export function writesOf(summary: EffectSummary, table: Relation): WriteKinds | undefined {
  if (!summary.anything) return summary.writes.get(table.oid);
  return { insert: true, update: new Set(table.columns.keys()), delete: true, truncate: true };
}

/** The rows that a table holds in a state, whatever its policies. Exact but for `unknown` changes. */
export function rowsIn(context: EncodingContext, state: State, table: Relation): SymbolicSet<SymbolicRow> {
  const initial: SymbolicSet<SymbolicRow> = state.isEmpty
    ? () => FALSE
    : (test, via) => via(storedTable(context, table), test);
  return state.changes.reduce((before, change) => after(context, change, table, before), initial);
}

const havocParts = new WeakMap<StateChange, Map<Relation, StateChange[]>>();

function after(
  context: EncodingContext,
  change: StateChange,
  table: Relation,
  before: SymbolicSet<SymbolicRow>,
): SymbolicSet<SymbolicRow> {
  const { terms } = context;
  if (change.kind === "unknown") {
    const parts = getOrCreate(
      getOrCreate(havocParts, change, () => new Map<Relation, StateChange[]>()),
      table,
      () => unknownChanges(context, change, table),
    );
    return parts.reduce((rows, part) => after(context, part, table, rows), before);
  }
  if (change.table !== table) return before;
  context.spend();
  switch (change.kind) {
    case "insert":
      return (test, via) => terms.or(before(test, via), terms.and(change.guard, change.rows(test, via)));
    case "update":
      return (test, via) => before((old) => test(updated(context, change, old)), via);
    case "delete":
      return (test, via) =>
        before((old) => terms.and(terms.not(terms.and(change.guard, change.when(old))), test(old)), via);
    default:
      return unreachable(change);
  }
}

type Update = Extract<StateChange, { kind: "update" }>;

const updatedRows = new WeakMap<Update, Map<SymbolicRow, SymbolicRow>>();

/** A row after an update. It is the same object each time, so that each later update is applied to it only once. */
function updated(context: EncodingContext, change: Update, old: SymbolicRow): SymbolicRow {
  const make = (): SymbolicRow => {
    const changed = once(() => {
      const { when, row } = change.apply(old);
      return chooseRow(context, context.terms.and(change.guard, when), row, old);
    });
    const get = (index: number): Value => (change.keeps?.(index) ? old : changed()).get(index);
    return { id: old.id, existed: old.existed, width: old.width, get };
  };
  return getOrCreate(
    getOrCreate(updatedRows, change, () => new Map()),
    old,
    make,
  );
}

function unknownChanges(
  context: EncodingContext,
  change: Extract<StateChange, { kind: "unknown" }>,
  table: Relation,
): StateChange[] {
  const kinds = writesOf(change.summary, table);
  if (!kinds) return [];
  const { guard } = change;
  const name = `${change.name} on ${table.oid}`;
  const anyColumn = (id: Term, index: number): Value => {
    const column = columnOf(table, index);
    const value = symbolic(context, `${name}.${index}`, [id], column.type);
    return column.notNull ? { ...value, isNull: FALSE } : value;
  };
  const parts: StateChange[] = [];
  if (kinds.insert) {
    const added = context.cached(name, (): SymbolicTable<SymbolicRow> => {
      const at = (id: Term): SymbolicRow =>
        context.cached(`${name} row ${id.id}`, () =>
          makeRow(
            newRowId(context, table, [id]),
            FALSE,
            lazyTuple(table.columns.length, (index) => anyColumn(id, index)),
          ),
        );
      return { name, relation: null, at };
    });
    parts.push({ kind: "insert", guard, table, rows: (test, via: RowBinder) => via(added, test) });
  }
  if (kinds.update.size > 0) {
    const apply = (old: SymbolicRow): { when: Term; row: SymbolicRow } => {
      const values = lazyTuple(old.width, (index) =>
        kinds.update.has(index) ? anyColumn(old.id, index) : old.get(index),
      );
      return { when: TRUE, row: makeRow(old.id, old.existed, values) };
    };
    parts.push({ kind: "update", guard, table, apply, keeps: (index) => !kinds.update.has(index) });
  }
  if (kinds.delete)
    parts.push({ kind: "delete", guard, table, when: (old) => context.terms.apply(`${name} deletes`, [old.id], BOOL) });
  return parts;
}
