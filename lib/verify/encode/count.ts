/** `count`, which is exact up to one, and on a single table has as many rows behind it as it says, up to a few. */

import { must } from "../../core/unreachable";
import type { Expr, From, Select } from "../../program/ir/types";
import { relationOf } from "../../schema/catalog/lookup";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";
import { integerTerms } from "./linear-arithmetic";
import type { SymbolicRow } from "./rows";
import type { Scope } from "./scope";
import type { StateChange } from "./state";
import { writesOf } from "./state";
import { TYPE } from "./types";
import { anyValue, choose, constant, plainValue, type SymbolicSet, type Value } from "./value";

/** Each further row is one more nested quantifier. Two get past a last-owner guard. */
const MAX_COUNTED_ROWS = 3;

type TableFrom = Extract<From, { kind: "relation" }>;

/** The one plain table that a count is over, so that equal filters give equal counts. Null for any other count. */
export function countedTable(
  { catalog }: EncodingContext,
  { distinct }: Extract<Expr, { kind: "aggregate" }>,
  select: Select | null,
): TableFrom | null {
  const [from, ...others] = select?.from ?? [];
  if (distinct || from?.kind !== "relation" || others.length > 0) return null;
  return catalog.relations.get(from.relation)?.kind === "table" ? from : null;
}

/** Over-approximates the number of `rows`. `isPositive` says that there is one. */
export function encodeCount(scope: Scope, isPositive: Term, table: TableFrom | null, rows: SymbolicSet<Scope>): Value {
  const { context } = scope;
  const { terms } = context;
  const number = (value: number): Value => constant(context, TYPE.int8, String(value));
  const make = (): Value => {
    const { term } = anyValue(context, "count", TYPE.int8);
    const isBelow = (value: number): Term => terms.lt(term, number(value).term);
    const limit = table && hasStoredIds(scope, table) ? MAX_COUNTED_ROWS : 1;
    const sizes = Array.from({ length: limit }, (_, index) => index + 1);
    // A trigger tells the first row from later ones by a count that includes the new row.
    const hasTwo =
      table && limit === 1 && isPlain(context, table)
        ? context.deferred("another row", () => hasStoredAndAnother(context, table, rows))
        : FALSE;
    const isBacked = terms.or(
      ...sizes.map((size) => terms.eq(term, number(size).term)),
      terms.and(hasTwo, terms.eq(term, number(2).term)),
    );
    context.fact(term, "two rows", () => terms.implies(hasTwo, terms.not(isBelow(2))));
    integerTerms(context).add(term);
    context.fact(term, "positive", () => terms.not(isBelow(1)));
    for (const size of sizes.slice(1)) {
      // The rows are sought only if a model needs a count this large.
      const hasRows = context.deferred("counted rows", () => hasDistinctRows(context, must(table), rows, size, []));
      context.fact(term, `${size} rows`, () => terms.or(isBelow(size), hasRows));
      context.prefer(term, "tidy", () => isBelow(size), `below ${size}`);
    }
    context.prefer(term, "replayable", () => isBacked);
    context.derive(term, isPositive);
    const what = `a count of more than ${limit === 1 ? "one row" : `${limit} rows`}`;
    context.opaqueTerms.set(term, { what, location: null, routine: null, unless: isBacked });
    return choose(context, isPositive, plainValue(TYPE.int8, term), number(0));
  };
  if (isPositive === FALSE) return number(0);
  return table && context.quantifiers.has(isPositive) ? context.cached(`count ${isPositive.id}`, make) : make();
}

/** Whether the table's rows are all stored ones. Two equal rows that one statement inserts may share an id. */
function hasStoredIds({ context, snapshot }: Scope, from: TableFrom): boolean {
  const table = relationOf(context.catalog, from.relation);
  const mayInsert = (change: StateChange): boolean =>
    change.kind === "unknown"
      ? writesOf(change.summary, table)?.insert === true
      : change.kind === "insert" && change.table === table;
  return isPlain(context, from) && !snapshot.changes.some(mayInsert);
}

function isPlain({ catalog }: EncodingContext, { relation }: TableFrom): boolean {
  const { children, partitionBound } = relationOf(catalog, relation);
  return children.length === 0 && partitionBound === null;
}

/** Whether the set has a stored row and a different one. Two new rows with different ids need not be two rows. */
function hasStoredAndAnother(context: EncodingContext, { source }: TableFrom, rows: SymbolicSet<Scope>): Term {
  const { terms } = context;
  const rowOf = (member: Scope): Partial<SymbolicRow> => must(member.rows.get(source));
  return rows((first) => {
    const { id, existed } = rowOf(first);
    if (!id || !existed) return FALSE;
    const isOther = (second: Scope): Term => terms.not(terms.eq(id, rowOf(second).id ?? id));
    return existed === FALSE ? FALSE : terms.and(existed, rows(isOther, context.exists));
  }, context.exists);
}

/** Whether the set has `size` different rows, of which `earlier` are the first. */
function hasDistinctRows(
  context: EncodingContext,
  table: TableFrom,
  rows: SymbolicSet<Scope>,
  size: number,
  earlier: readonly Term[],
): Term {
  const { terms } = context;
  if (earlier.length === size) return TRUE;
  return rows((member) => {
    const { id } = must(member.rows.get(table.source)) as Partial<SymbolicRow>;
    if (!id) return TRUE;
    const isNew = earlier.map((other) => terms.not(terms.eq(id, other)));
    return terms.and(...isNew, hasDistinctRows(context, table, rows, size, [...earlier, id]));
  }, context.exists);
}
