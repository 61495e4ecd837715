/** Gives each user a row in every table, tied to that user's other rows. */

import type { ConsoleUser } from "../../../core/console-state";
import { qualifiedName, quoteIdent, quoteLiteral } from "../../../core/sql/quote";
import { must } from "../../../core/unreachable";
import { CLAUSE_PATH } from "../../../diagnose/explain/policy-text";
import { nameOf } from "../../../schema/catalog/display-names";
import { descendants, isFiles, relationOf, rootOf } from "../../../schema/catalog/lookup";
import type { Catalog, Column, ForeignKey, Relation } from "../../../schema/catalog/types";
import type { Database, TextRow } from "../../../schema/connection";
import { idOf, settingsSql } from "../callers";
import type { SampleResult } from "../types";
import { findOwnerColumns, type OwnerColumns } from "./owners";
import { type ColumnOptions, mentionedColumns, nullableLiteral, storeRow } from "./row";
import { isWorthFilling, valuesFor } from "./values";

/**
 * Triggers and rules are suspended, since they don't limit which rows a database may hold. Foreign keys are suspended
 * with them, which allows cyclic references, and are checked at the end.
 */
export async function addSampleRows(
  db: Database,
  catalog: Catalog,
  users: readonly ConsoleUser[],
): Promise<SampleResult> {
  const tables = inKeyOrder(catalog);
  const filler = new Filler(db, catalog, users, await findOwnerColumns(db, catalog, tables, users));
  await db.rows(`set session_replication_role = replica; set search_path = ${CLAUSE_PATH}`);
  for (const table of tables) await filler.fill(table);
  await filler.dropOrphans();
  await db.rows("reset session_replication_role; reset search_path");
  for (const view of catalog.relations.values())
    if (view.kind === "materialized") await db.run(`refresh materialized view ${qualifiedName(view)}`);
  return filler.result;
}

/** The tables to fill, parents first. A cycle is broken at a nullable foreign key. */
function inKeyOrder(catalog: Catalog): Relation[] {
  const ordered = new Set<Relation>();
  const path = new Set<Relation>();
  const required = (table: Relation): ForeignKey[] => table.foreignKeys.filter((key) => isRequired(table, key));
  const leadsBack = (table: Relation, seen = new Set<Relation>()): boolean =>
    path.has(table) ||
    (!seen.has(table) && required(table).some((key) => leadsBack(parentOf(catalog, key), seen.add(table))));
  const visit = (table: Relation): void => {
    if (ordered.has(table) || path.has(table)) return;
    path.add(table);
    for (const key of table.foreignKeys)
      if (isRequired(table, key) || !leadsBack(parentOf(catalog, key))) visit(parentOf(catalog, key));
    path.delete(table);
    ordered.add(table);
  };
  for (const table of catalog.relations.values()) {
    const isUsers = table.schema === "auth" && table.name === "users";
    const isWanted = table.origin === "app" || isUsers || (isFiles(table) && table.policies.length > 0);
    if (isWanted && (table.kind === "table" || table.kind === "partitioned")) visit(rootOf(catalog, table));
  }
  return [...ordered];
}

function parentOf(catalog: Catalog, key: ForeignKey): Relation {
  return rootOf(catalog, relationOf(catalog, key.target));
}

function isRequired(table: Relation, key: ForeignKey): boolean {
  return key.columns.every((index) => table.columns[index]?.notNull);
}

class Filler {
  /** Each user's row of a table, for its children to refer to. */
  private readonly rows = new Map<Relation, readonly (TextRow | undefined)[]>();
  private readonly added = new Map<Relation, TextRow[]>();
  private readonly skipped = new Map<Relation, string>();

  constructor(
    private readonly db: Database,
    private readonly catalog: Catalog,
    private readonly users: readonly ConsoleUser[],
    private readonly owners: OwnerColumns,
  ) {}

  get result(): SampleResult {
    const counts = [...this.added.values()].map((rows) => rows.length).filter((count) => count > 0);
    return {
      rows: counts.reduce((sum, count) => sum + count, 0),
      tables: counts.length,
      skipped: [...this.skipped].map(([table, reason]) => ({ table: nameOf(table), reason })),
    };
  }

  async fill(table: Relation): Promise<void> {
    const { db, users } = this;
    const isOwned =
      table.foreignKeys.some((key) => this.added.has(parentOf(this.catalog, key))) ||
      table.columns.some((column) => this.owners.has(column));
    if (table.hasRows && !isOwned) {
      const existing = await db.trial(`select * from ${qualifiedName(table)} limit ${users.length}`);
      const found = existing.ok ? existing.rows : [];
      this.rows.set(
        table,
        users.map((_, index) => found[index] ?? found[0]),
      );
      return;
    }
    const leaves = descendants(this.catalog, table).filter(({ kind }) => kind === "table");
    const bound =
      table.kind === "partitioned" ? leaves.map(({ partitionBound }) => `(${partitionBound})`).join(" or ") : "";
    const rows: (TextRow | undefined)[] = [];
    for (const [index, user] of users.entries()) {
      for (const fixed of isFiles(table) ? this.filesOf(user) : [{}]) {
        const stored = await storeRow(
          db,
          table,
          this.slotsOf(table, index, fixed, bound),
          bound || null,
          settingsSql(user, "local"),
        );
        if ("error" in stored) this.skipped.set(table, `${stored.error.message}.`);
        else if (stored.isNew) this.added.set(table, [...(this.added.get(table) ?? []), stored.row]);
        rows[index] = "row" in stored ? stored.row : rows[0];
      }
    }
    this.rows.set(table, rows);
    for (const column of table.columns.filter((other) => isSerial(other) && this.owners.has(other))) {
      const sequence = `pg_get_serial_sequence(${quoteLiteral(qualifiedName(table))}, ${quoteLiteral(column.name)})`;
      await db.run(`select setval(${sequence}, max(${quoteIdent(column.name)})) from ${qualifiedName(table)}`);
    }
  }

  /** Removes each new row whose parent could not be made. */
  async dropOrphans(): Promise<void> {
    for (let isSettled = false; !isSettled; ) {
      isSettled = true;
      for (const [table, rows] of this.added) {
        const keys = table.foreignKeys.filter(({ enforced }) => enforced);
        if (keys.length === 0 || rows.length === 0) continue;
        const broken = keys.map((key) => this.orphanTest(table, key, rows)).join(" or ");
        const outcome = await this.db.run(`delete from ${qualifiedName(table)} child where ${broken} returning 1`);
        if (!outcome.ok || outcome.rows.length === 0) continue;
        this.added.set(table, rows.slice(outcome.rows.length));
        if (!this.skipped.has(table)) this.skipped.set(table, "A row that it must refer to could not be made.");
        isSettled = false;
      }
    }
  }

  private orphanTest(table: Relation, key: ForeignKey, rows: readonly TextRow[]): string {
    const parent = relationOf(this.catalog, key.target);
    const names = key.columns.map((index) => must(table.columns[index]).name);
    const own = `(${names.map((name) => `child.${quoteIdent(name)}`)})`;
    const theirs = `(${key.targetColumns.map((index) => `parent.${quoteIdent(must(parent.columns[index]).name)}`)})`;
    // A key that is NOT VALID may have orphans of the schema's own.
    const isNew = key.validated
      ? `${own} is not null`
      : `${own} in (${rows.map((row) => `(${names.map((name) => nullableLiteral(row[name]))})`)})`;
    return `(${isNew} and not exists (select from ${qualifiedName(parent)} parent where ${theirs} = ${own}))`;
  }

  /** Policies on files mostly look at the bucket and the first folder. */
  private filesOf(user: ConsoleUser): TextRow[] {
    const id = idOf(user) ?? null;
    return this.catalog.buckets.map((bucket) => ({
      bucket_id: bucket.id,
      name: `${id}/${user.name}.txt`,
      owner: id,
      owner_id: id,
    }));
  }

  private slotsOf(table: Relation, index: number, fixed: TextRow, bound: string): Map<Column, ColumnOptions> {
    const slots = new Map<Column, ColumnOptions>();
    const tie = (column: Column, options: readonly (string | null)[]): void => {
      if (!slots.has(column) && !column.generated) slots.set(column, { options, isLeftOut: false, isTie: true });
    };
    const withOwnFirst = <Item>(items: readonly Item[]): Item[] => [...items.slice(index), ...items.slice(0, index)];
    for (const column of table.columns)
      if (Object.hasOwn(fixed, column.name)) tie(column, [fixed[column.name] ?? null]);
    for (const key of table.foreignKeys) {
      const parent = parentOf(this.catalog, key);
      for (const [position, at] of key.columns.entries()) {
        const column = must(table.columns[at]);
        const name = must(relationOf(this.catalog, key.target).columns[must(key.targetColumns[position])]).name;
        const rows = this.rows.get(parent);
        if (rows)
          tie(
            column,
            withOwnFirst(rows).map((row) => row?.[name] ?? null),
          );
        else if (isRequired(table, key)) tie(column, withOwnFirst(this.promisedKeys(parent, name)));
        else if (!column.notNull) tie(column, [null]);
      }
    }
    const person = { name: must(this.users[index]).name, number: index + 1 };
    const conditions = [...table.checks, { sql: bound }];
    for (const column of table.columns.filter((other) => !other.generated && !slots.has(other))) {
      const checks = conditions.filter(({ sql }) => mentionedColumns(table, sql).includes(column));
      const owned = withOwnFirst(this.owners.get(column) ?? []);
      const isKey = table.uniqueKeys.some(
        ({ primary, columns }) => primary && columns.includes(table.columns.indexOf(column)),
      );
      // A random key would differ after a rebuild.
      const isRandomKey = isKey && /uuid|random/.test(column.default?.sql ?? "");
      const isWanted =
        column.default || column.identity
          ? isRandomKey
          : column.notNull || (table.origin === "app" && isWorthFilling(this.catalog, column));
      slots.set(column, {
        options: [...owned, ...valuesFor(this.catalog, table, column, person, checks)],
        isLeftOut: owned.length === 0 && !isWanted,
        isTie: owned.length > 0,
      });
    }
    return slots;
  }

  /** Chooses a parent's keys in advance, for a parent that is filled later or is this same table. */
  private promisedKeys(parent: Relation, name: string): readonly string[] {
    const column = must(parent.columns.find((other) => other.name === name));
    const keys =
      this.owners.get(column) ??
      this.users.map(
        (user, index) => valuesFor(this.catalog, parent, column, { name: user.name, number: index + 1 }, [])[0] ?? "",
      );
    this.owners.set(column, keys);
    return keys;
  }
}

function isSerial(column: Column): boolean {
  return column.identity !== null || (column.default?.sql.startsWith("nextval(") ?? false);
}
