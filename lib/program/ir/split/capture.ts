import type { Catalog } from "../../../schema/catalog/types";
import { BOOL, columnsOf, constant, type Storage, select, whole } from "../build";
import type { Scope } from "../context";
import { NOTHING } from "../effect-summary";
import type { Frame } from "../frame";
import type { Expr, From, Query, Statement, Write } from "../types";

export interface Captured {
  readonly statement: Statement;
  /** TRUE if a row was written, and otherwise NULL. */
  readonly wrote: Storage;
  /** The write's RETURNING rows. They are exact if the write can affect only one row. */
  readonly rows: () => Query;
}

/** Runs a write, and keeps what it returns for later statements. */
export function capture(frame: Frame, { location, context }: Scope, write: Write): Captured {
  const wrote = frame.newVariable("wrote", BOOL);
  const row = write.returning.map(({ type }) => frame.newVariable("returned", type));
  const statement: Statement = {
    kind: "write",
    write: { ...write, returning: [constant(BOOL, "t"), ...write.returning] },
    into: { kind: "each", targets: [wrote, ...row].map(whole) },
    strict: false,
    emits: false,
    location,
  };
  const rows = (): Query => {
    const kept: Query = { ...select(row), where: wrote };
    if (writesOneRow(frame.catalog, write)) return kept;
    // The captured row is an arbitrary one, so the other rows carry no data that it could not carry.
    const gap = { what: "the rows that a write returns", location, summary: NOTHING, inputs: row };
    const [source, { types }] = [context.newSource(), kept];
    const others = select(columnsOf(source, types), [{ kind: "query", source, query: { kind: "opaque", types, gap } }]);
    return { kind: "union", types, left: kept, right: { ...others, where: wrote } };
  };
  return { statement, wrote, rows };
}

function writesOneRow(catalog: Catalog, write: Write): boolean {
  if (write.kind === "insert") return write.from.every(hasOneRow);
  const relation = catalog.relations.get(write.relation);
  if (relation?.kind !== "table" || relation.children.length > 0) return false;
  const pinned = conjuncts(write.where).flatMap((test) => {
    if (test.kind !== "call" || test.operator !== "=" || catalog.routines.get(test.routine)?.schema !== "pg_catalog")
      return [];
    if (catalog.nondeterministicCollations.has(test.collation)) return [];
    const column = test.args.find((arg) => arg.kind === "column");
    const value = test.args.find(isFixed);
    return column?.source === write.source && value?.type === column.type ? [column.index] : [];
  });
  return relation.uniqueKeys.some(
    ({ columns, predicate, deferrable, plainEquality }) =>
      plainEquality && !deferrable && !predicate && columns.every((index) => index !== null && pinned.includes(index)),
  );
}

function hasOneRow(from: From): boolean {
  if (from.kind !== "query") return false;
  return from.query.kind === "select" && from.query.from.every(hasOneRow);
}

function conjuncts(condition: Expr | null): Expr[] {
  if (!condition) return [];
  return condition.kind === "and" ? condition.operands.flatMap(conjuncts) : [condition];
}

function isFixed(expr: Expr): boolean {
  return expr.kind === "field" ? isFixed(expr.record) : expr.kind === "variable" || expr.kind === "constant";
}
