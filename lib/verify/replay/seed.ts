import { type InsertOptions, insertSql } from "../../core/sql/insert";
import { qualifiedName, quoteIdent } from "../../core/sql/quote";
import type { WitnessValue } from "../../core/types";
import { must } from "../../core/unreachable";
import { visitExprs } from "../../program/ir/walk";
import { descendants, referrersOf, relationOf, rootOf } from "../../schema/catalog/lookup";
import type { Catalog, Column, Relation } from "../../schema/catalog/types";
import { CHECK_DEFERRED } from "../../schema/database/transactions";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import { codeOf } from "../encode/read";
import { columnOf, storedTable } from "../encode/rows";
import { familyOf } from "../encode/types";
import type { Concrete } from "./assignment";
import { type Concretizer, untypedValue } from "./concretizer";
import { localCopiesSql } from "./foreign-tables";
import { valueSql } from "./step-sql";

/** A row that the database holds before the attack. Columns that are left out take their defaults. */
export interface SeedRow {
  readonly table: Relation;
  readonly id: Term;
  readonly values: ReadonlyMap<number, Concrete | null>;
}

export type SeedValues = Omit<SeedRow, "id">;

/** Numbers and booleans are left unquoted, as people write them. */
export function typedValue(catalog: Catalog, type: number, value: Concrete | null): WitnessValue {
  const family = familyOf(catalog, type);
  const text = value?.text ?? "";
  if (family === "bool" && value?.text !== undefined)
    return { kind: "boolean", text: String(text === "t" || text === "true") };
  return family === "number" && /^-?\d+(\.\d+)?$/.test(text) ? { kind: "number", text } : untypedValue(value);
}

export function literalFor(catalog: Catalog, type: number, value: Concrete | null): string {
  return valueSql(typedValue(catalog, type, value));
}

/** Whether the column's default is certain to succeed with nobody signed in. */
function hasSafeDefault(context: EncodingContext, table: Relation, index: number): boolean {
  const expr = codeOf(context, table).defaults[index];
  if (!expr) return columnOf(table, index).identity !== null;
  let isSafe = !(expr.kind === "constant" && expr.text === null);
  visitExprs(expr, (part) => {
    const routine = part.kind === "call" ? context.catalog.routines.get(part.routine) : undefined;
    if (part.kind === "opaque" || (routine && (routine.origin !== "system" || routine.name === "current_setting")))
      isSafe = false;
  });
  return isSafe;
}

function defaultsToNull(column: Column): boolean {
  return column.identity === null && (column.default === null || /^NULL::/.test(column.default.sql));
}

export async function seedRows(values: Concretizer, first: Term | null): Promise<SeedRow[]> {
  const { justification, context, classes } = values;
  const relevant = new Map<Term, Map<number, { isNull?: Term; value?: Term }>>();
  for (const term of justification.terms) {
    const meaning = context.meaningOf(term);
    if (meaning?.kind !== "column") continue;
    const row = classes.of(must(term.args[0]));
    const columns = relevant.get(row) ?? new Map<number, { isNull?: Term; value?: Term }>();
    relevant.set(
      row,
      columns.set(meaning.index, { ...columns.get(meaning.index), [meaning.isNull ? "isNull" : "value"]: term }),
    );
  }

  const stored = [...justification.rows].flatMap(([{ relation }, ids]) =>
    relation && !relation.view ? ids.map((id) => ({ table: relation, id: classes.of(id) })) : [],
  );
  // The target row is assigned first, so that it gets the most readable values.
  stored.sort((a, b) => Number(b.id === first) - Number(a.id === first));
  const rows: SeedRow[] = [];
  for (const { table, id } of stored) {
    const row = new Map<number, Concrete | null>();
    for (const [index, column] of table.columns.entries()) {
      if (column.generated) continue;
      const known = relevant.get(id)?.get(index);
      const isNull = known ? known.isNull !== undefined && justification.holds(known.isNull) : !column.notNull;
      if (
        (isNull && defaultsToNull(column) && !codeOf(context, table).defaults[index]) ||
        (!known && hasSafeDefault(context, table, index))
      )
        continue;
      if (isNull && table.origin === "platform" && defaultsToNull(column)) continue;
      const value = isNull ? null : await values.of(known?.value ?? storedTable(context, table).at(id).get(index).term);
      // Other releases of the platform may lack a flag such as `is_sso_user`, so it is named only to set it.
      const isUnsetFlag = table.origin === "platform" && column.notNull && column.default?.sql === "false";
      if (!(isUnsetFlag && value?.text === "false")) row.set(index, value);
    }
    rows.push({ table, id, values: row });
  }
  return rows;
}

/** The row with values of its own in place of its plain defaults and its unset times. Null if it has none. */
export async function withoutDefaults(values: Concretizer, row: SeedRow): Promise<SeedRow | null> {
  const { context } = values;
  const { table, id } = row;
  const filled = new Map(row.values);
  // A time that the model relies on, such as a `deleted_at`, is unset on purpose.
  const isReliedOn = (index: number): boolean =>
    [...values.justification.terms].some((term) => {
      const meaning = context.meaningOf(term);
      return meaning?.kind === "column" && meaning.relation === table && meaning.index === index;
    });
  for (const [index, column] of table.columns.entries()) {
    const isBound =
      table.foreignKeys.some(({ columns }) => columns.includes(index)) ||
      table.checks.some(({ sql }) => sql.includes(column.name));
    const isPlain = codeOf(context, table).defaults[index] && !column.generated && !defaultsToNull(column);
    const family = familyOf(context.catalog, column.type);
    const isOpen = isPlain
      ? family === "number" || family === "text"
      : family === "time" && !column.generated && !isReliedOn(index);
    if (isOpen && !isBound && !filled.has(index))
      filled.set(index, await values.of(storedTable(context, table).at(id).get(index).term));
  }
  return filled.size > row.values.size ? { ...row, values: filled } : null;
}

/** Tables in groups, parents first. The tables of a group refer to one another, so one statement must fill them. */
function inKeyOrder(catalog: Catalog, rows: readonly SeedValues[]): Relation[][] {
  const tables = [...new Set(rows.map(({ table }) => table))].sort((a, b) => a.oid - b.oid);
  const parentsOf = (table: Relation): Relation[] =>
    table.foreignKeys
      .filter((key) => rows.some((row) => row.table === table && key.columns.every((column) => row.values.get(column))))
      .map((key) => rootOf(catalog, relationOf(catalog, key.target)))
      .filter((parent) => parent !== table && tables.includes(parent));
  const groups: Relation[][] = [];
  for (let left = tables; left.length > 0; ) {
    const waiting = left;
    const ready = waiting.filter((table) => !parentsOf(table).some((parent) => waiting.includes(parent)));
    groups.push(...(ready.length > 0 ? ready.map((table) => [table]) : [waiting]));
    left = ready.length > 0 ? waiting.filter((table) => !ready.includes(table)) : [];
  }
  return groups;
}

export function orderedSeed(catalog: Catalog, rows: readonly SeedRow[]): SeedRow[] {
  return inKeyOrder(catalog, rows)
    .flat()
    .flatMap((table) => rows.filter((row) => row.table === table));
}

/** Stores rows of one table, as its owner. A column that a row leaves out takes its default. */
export function seedInsertSql(
  catalog: Catalog,
  table: Relation,
  columns: readonly number[],
  rows: readonly SeedValues[],
  options: Omit<InsertOptions, "overridesIdentity">,
): string {
  const cell = ({ values }: SeedValues, index: number): string =>
    values.has(index) ? literalFor(catalog, columnOf(table, index).type, values.get(index) ?? null) : "default";
  return insertSql(
    table,
    columns.map((index) => columnOf(table, index).name),
    rows.map((row) => columns.map((index) => cell(row, index))),
    { ...options, overridesIdentity: columns.some((index) => columnOf(table, index).identity === "always") },
  );
}

function fillSql(catalog: Catalog, table: Relation, rows: readonly SeedValues[]): string {
  if (table.columns.length === 0) return insertSql(table, [], []);
  const own = rows.filter((row) => row.table === table);
  const named = [...table.columns.keys()].filter((index) => own.some((row) => row.values.has(index)));
  // The schema's own SQL may already have inserted the same row.
  const options = { skipsConflicts: table.hasRows, isMultiline: true };
  return seedInsertSql(catalog, table, named.length > 0 ? named : [0], own, options);
}

/** Statements that suspend and restore a command's triggers and rules, and for an insert the NOT VALID constraints. */
function suspensions(
  catalog: Catalog,
  table: Relation,
  command: "insert" | "delete",
): { before: string[]; after: string[] } {
  const [before, after]: [string[], string[]] = [[], []];
  for (const relation of [table, ...(table.kind === "partitioned" ? descendants(catalog, table) : [])]) {
    const alter = `alter table only ${qualifiedName(relation)}`;
    for (const { name, mode } of relation.triggers.filter(
      (trigger) => trigger.commands.includes(command) && (trigger.mode === "origin" || trigger.mode === "always"),
    )) {
      before.push(`${alter} disable trigger ${quoteIdent(name)};`);
      after.push(`${alter} enable ${mode === "always" ? "always " : ""}trigger ${quoteIdent(name)};`);
    }
    for (const { name } of relation.rules.filter((rule) => rule.command === command)) {
      before.push(`${alter} disable rule ${quoteIdent(name)};`);
      after.push(`${alter} enable rule ${quoteIdent(name)};`);
    }
  }
  for (const { name, definition } of [...table.checks, ...table.foreignKeys].filter(
    (constraint) => command === "insert" && !constraint.validated && constraint.enforced,
  )) {
    before.push(`alter table ${qualifiedName(table)} drop constraint ${quoteIdent(name)};`);
    after.push(`alter table ${qualifiedName(table)} add constraint ${quoteIdent(name)} ${definition};`);
  }
  return { before, after };
}

/** Runs writes to these tables with nothing in force but their validated constraints. */
function suspending(
  catalog: Catalog,
  tables: readonly Relation[],
  command: "insert" | "delete",
  statements: readonly string[],
): string[] {
  const suspended = tables.map((table) => suspensions(catalog, table, command));
  const keys = tables.flatMap((table) => [
    ...[...table.foreignKeys, ...table.uniqueKeys],
    ...(command === "delete" ? referrersOf(catalog, table).map(({ key }) => key) : []),
  ]);
  return [
    ...suspended.flatMap(({ before }) => before),
    ...statements,
    ...(keys.some((key) => key.deferrable) ? [`${CHECK_DEFERRED};`] : []),
    ...suspended.flatMap(({ after }) => after),
  ];
}

/** Foreign keys are checked when a statement ends, so one statement may write tables that refer to one another. */
function asOneStatement(writes: readonly string[], name: string): string {
  const earlier = writes.slice(0, -1).map((sql, index) => `${name}_${index + 1} as (${sql})`);
  return `${earlier.length > 0 ? `with ${earlier.join(",\n")}\n` : ""}${must(writes.at(-1))};`;
}

/** Empties tables, and those whose rows may refer to them. TRUNCATE would remake the files of all the empty ones too. */
function clearSql(catalog: Catalog, tables: readonly Relation[]): string[] {
  const filled = new Set(tables.map((table) => rootOf(catalog, table)));
  for (const table of filled)
    for (const { child } of referrersOf(catalog, table)) if (child.hasRows) filled.add(rootOf(catalog, child));
  const deletes = [...filled].map((table) => `delete from ${qualifiedName(table)}`);
  return filled.size > 0 ? suspending(catalog, [...filled], "delete", [asOneStatement(deletes, "cleared")]) : [];
}

/** The statements that seed the rows, with every validated constraint in force. `cleared` are tables to empty first. */
export function seedSql(catalog: Catalog, rows: readonly SeedValues[], cleared: readonly Relation[]): string[] {
  const groups = inKeyOrder(catalog, rows);
  const inserts = groups.map((tables) =>
    asOneStatement(
      tables.map((table) => fillSql(catalog, table, rows)),
      "seed",
    ),
  );
  return [
    ...localCopiesSql(catalog),
    ...clearSql(catalog, cleared),
    ...suspending(catalog, groups.flat(), "insert", inserts),
  ];
}
