import { must } from "../../core/unreachable";
import type { Column, Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { constraintScope, isTimeless, storedRowConstraints } from "./constraints";
import { evaluate } from "./expression";
import { isGenerated } from "./generated";
import { hopeOrdinaryAccount, hopeStranger } from "./session";
import { chooseTuple, lazyTuple, retyped, symbolic, type Tuple, type Value } from "./value";
import type { Table, World } from "./world";

/** A row of a table in some state. Partitions keep their rows in their root. */
export interface Row extends Tuple {
  /** The same in every state, so it follows a row through updates. */
  readonly id: Term;
  /** Whether the database held it before the caller did anything. */
  readonly existed: Term;
}

export function makeRow(id: Term, existed: Term, tuple: Tuple): Row {
  return { id, existed, width: tuple.width, get: (index) => tuple.get(index) };
}

export function chooseRow(world: World, condition: Term, a: Row, b: Row): Row {
  if (a === b) return a;
  const { terms } = world;
  return makeRow(
    terms.ite(condition, a.id, b.id),
    terms.ite(condition, a.existed, b.existed),
    chooseTuple(world, condition, a, b),
  );
}

export function columnOf(relation: Relation, index: number): Column {
  return must(relation.columns[index], `column ${index} of ${relation.name}`);
}

export function columnIndex(relation: Relation, name: string): number {
  return relation.columns.findIndex((column) => column.name === name);
}

/** A row in the column order of a parent or a partition. */
export function project(row: Tuple, from: Relation, to: Relation): Tuple {
  if (from === to) return row;
  return lazyTuple(to.columns.length, (index) => row.get(columnIndex(from, columnOf(to, index).name)));
}

/** The rows that a table holds before the caller acts: any that satisfy its validated constraints. */
export function storedTable(world: World, relation: Relation): Table<Row> {
  return world.cached(`table ${relation.oid}`, () => {
    const rows = new Map<Term, Row>();
    const name = `${relation.schema}.${relation.name}/${relation.oid}`;
    const table: Table<Row> = {
      name,
      relation,
      at(id: Term): Row {
        const column = (index: number): Value =>
          computedValue(world, relation, index, table.at(id)) ?? storedValue(world, relation, name, id, index);
        const row = rows.get(id) ?? makeRow(id, TRUE, lazyTuple(relation.columns.length, column));
        rows.set(id, row);
        return row;
      },
      constraints: (id) => storedRowConstraints(world, relation, table.at(id)),
    };
    return table;
  });
}

/** A generated column is its expression, unless that calls a function which may since have been replaced. */
function computedValue(world: World, relation: Relation, index: number, row: Tuple): Value | null {
  const column = columnOf(relation, index);
  const expr = column.generated ? world.schema.program.relations.get(relation.oid)?.defaults[index] : null;
  return expr && isTimeless(world, expr)
    ? retyped(world, evaluate(expr, constraintScope(world, row)), column.type)
    : null;
}

function storedValue(world: World, relation: Relation, tableName: string, id: Term, index: number): Value {
  const column = columnOf(relation, index);
  const value = symbolic(world, `${tableName}.${index} ${column.name}`, [id], column.type, {
    value: { kind: "column", relation, index, isNull: false },
    isNull: { kind: "column", relation, index, isNull: true },
  });
  // A foreign table's constraints are only declared.
  const stored = column.notNull && relation.kind !== "foreign" ? { ...value, isNull: FALSE } : value;
  isGenerated(world, stored, false);
  if (relation.schema !== "auth") hopeStranger(world, stored, id);
  else if (relation.name === "users")
    hopeOrdinaryAccount(world, column.name, stored, () =>
      storedTable(world, relation).at(id).get(columnIndex(relation, "id")),
    );
  return stored;
}

/** A row of the table, of the solver's choosing, and the condition that it is there. */
export function someStoredRow(world: World, relation: Relation, name: string): { row: Row; present: Term } {
  const table = storedTable(world, relation);
  const id = world.terms.fresh(name, world.rowSort(table));
  return { row: table.at(id), present: world.present(table, id) };
}

/** The id of a row that a statement inserts: that of no stored row. */
export function newRowId(world: World, relation: Relation, origin: readonly Term[] = []): Term {
  const table = storedTable(world, relation);
  const id = world.terms.apply(world.uniqueName("new row"), origin, world.rowSort(table));
  world.fact(id, "new", () => world.terms.not(world.present(table, id)));
  return id;
}
