import { unreachable } from "../../core/unreachable";
import type { Mentions, WriteKinds } from "../../program/ir/types";
import type { Oid, Relation } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { chooseRow, columnOf, makeRow, newRowId, type Row, storedTable } from "./rows";
import { settingValue } from "./session";
import { TYPE } from "./types";
import { anyValue, choose, lazyTuple, type Some, symbolic, tainted, type Value } from "./value";
import type { Table, Via, World } from "./world";

/** One write, as what it does to any row. It happens where `guard` holds. */
export type Change = {
  readonly guard: Term /** The functions and views that it was made in. */;
  readonly within?: readonly Oid[];
} & (
  | { readonly kind: "insert"; readonly table: Relation; readonly rows: Some<Row> }
  | { readonly kind: "update"; readonly table: Relation; readonly apply: (old: Row) => { when: Term; row: Row } }
  | { readonly kind: "delete"; readonly table: Relation; readonly when: (old: Row) => Term }
  /** Over-approximates whatever writes `mentions` allows. */
  | { readonly kind: "unknown"; readonly name: string; readonly mentions: Mentions }
);

/** The database at some moment: its initial rows, whatever they are, and the changes since. */
export interface State {
  readonly changes: readonly Change[];
  /** Custom settings that code has set since the statement began. */
  readonly settings: ReadonlyMap<string, Value>;
  /** True for a database with no rows at all. */
  readonly isEmpty: boolean;
}

export const INITIAL: State = { changes: [], settings: new Map(), isEmpty: false };
export const EMPTY: State = { ...INITIAL, isEmpty: true };

export function changed(state: State, change: Change): State {
  return change.guard === FALSE ? state : { ...state, changes: [...state.changes, change] };
}

export function scrambled(world: World, state: State, guard: Term, mentions: Mentions, within?: readonly Oid[]): State {
  const unsettled = mentions.settings.size > 0 ? withUnknownSettings(world, state, guard, mentions.settings) : state;
  if (!mentions.anything && mentions.writes.size === 0) return unsettled;
  return changed(unsettled, { kind: "unknown", guard, name: world.uniqueName("unknown write"), mentions, within });
}

function withUnknownSettings(world: World, state: State, guard: Term, names: ReadonlySet<string>): State {
  const settings = new Map(state.settings);
  for (const name of names) {
    const doubt = { what: `code that changes the setting ${name}`, location: null, routine: null };
    // It may have been given a value of the row that a read question follows.
    const taint = world.spotlight ? world.unlikely("setting holds the row", doubt) : FALSE;
    const unknown = tainted(world, anyValue(world, "setting", TYPE.text, doubt), taint);
    settings.set(name, choose(world, guard, unknown, settings.get(name) ?? settingValue(world, name)));
  }
  return { ...state, settings };
}

/** What some code may do to a table. */
export function writesOf(mentions: Mentions, table: Relation): WriteKinds | undefined {
  if (!mentions.anything) return mentions.writes.get(table.oid);
  return { insert: true, update: new Set(table.columns.keys()), delete: true, truncate: true };
}

/** The rows that a table holds in a state, whatever its policies. Exact but for `unknown` changes. */
export function rowsIn(world: World, state: State, table: Relation): Some<Row> {
  const initial: Some<Row> = state.isEmpty ? () => FALSE : (test, via) => via(storedTable(world, table), test);
  return state.changes.reduce((before, change) => after(world, change, table, before), initial);
}

function after(world: World, change: Change, table: Relation, before: Some<Row>): Some<Row> {
  const { terms } = world;
  if (change.kind === "unknown") {
    return unknownChanges(world, change, table).reduce((rows, part) => after(world, part, table, rows), before);
  }
  if (change.table !== table) return before;
  world.spend();
  switch (change.kind) {
    case "insert":
      return (test, via) => terms.or(before(test, via), terms.and(change.guard, change.rows(test, via)));
    case "update":
      return (test, via) =>
        before((old) => {
          const { when, row } = change.apply(old);
          return test(chooseRow(world, terms.and(change.guard, when), row, old));
        }, via);
    case "delete":
      return (test, via) =>
        before((old) => terms.and(terms.not(terms.and(change.guard, change.when(old))), test(old)), via);
    default:
      return unreachable(change);
  }
}

function unknownChanges(world: World, change: Extract<Change, { kind: "unknown" }>, table: Relation): Change[] {
  const kinds = writesOf(change.mentions, table);
  if (!kinds) return [];
  const { guard } = change;
  const name = `${change.name} on ${table.oid}`;
  const anyColumn = (id: Term, index: number): Value => {
    const column = columnOf(table, index);
    const value = symbolic(world, `${name}.${index}`, [id], column.type);
    return column.notNull ? { ...value, isNull: FALSE } : value;
  };
  const parts: Change[] = [];
  if (kinds.insert) {
    const added = world.cached(name, (): Table<Row> => {
      const at = (id: Term): Row =>
        world.cached(`${name} row ${id.id}`, () =>
          makeRow(
            newRowId(world, table, [id]),
            FALSE,
            lazyTuple(table.columns.length, (index) => anyColumn(id, index)),
          ),
        );
      return { name, relation: null, at };
    });
    parts.push({ kind: "insert", guard, table, rows: (test, via: Via) => via(added, test) });
  }
  if (kinds.update.size > 0) {
    const apply = (old: Row): { when: Term; row: Row } => {
      const values = lazyTuple(old.width, (index) =>
        kinds.update.has(index) ? anyColumn(old.id, index) : old.get(index),
      );
      return { when: TRUE, row: makeRow(old.id, old.existed, values) };
    };
    parts.push({ kind: "update", guard, table, apply });
  }
  if (kinds.delete)
    parts.push({ kind: "delete", guard, table, when: (old) => world.terms.apply(`${name} deletes`, [old.id], BOOL) });
  return parts;
}
