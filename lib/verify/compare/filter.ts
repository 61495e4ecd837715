/** Narrows a comparison to one kind of gained access, on rows that the other schema could already hold. */

import type { Condition } from "../../program/intent/types";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { permits } from "../checks/rule";
import type { SoftKind } from "../encode/context";
import type { RowEffect } from "../encode/execution";
import { makeRow, type SymbolicRow, storedTable } from "../encode/rows";
import { same } from "../encode/value";
import { extraConstraintsOn, isAdmitted } from "./extra-constraints";
import type { ProductEncoding } from "./product-encoding";

export interface AccessFilter {
  /** Tells the queries of this filter from the others on the same route. */
  readonly name: string;
  /** Rows for which any of these is TRUE are left out. They are conditions in the subject schema. */
  readonly exempt: readonly Condition[];
  /** A read must reveal one of these columns, and an update that code makes must change one. */
  readonly columns: readonly number[];
  /** Whether the example must show one of `columns` itself, rather than any part of the row. */
  readonly isByColumn: boolean;
  /** Soft constraints that the example must meet, such as that the caller is a stranger. */
  readonly required: readonly SoftKind[];
}

/** Whether the filter keeps this stored row. */
export function keepsRow(product: ProductEncoding, { exempt }: AccessFilter, table: Relation, id: Term): Term {
  const { terms, pair } = product;
  const row = storedTable(product, table).at(id);
  const isOld = pair.twinOf(table) ? isAdmitted(pair, product.other, table, id) : TRUE;
  return terms.and(isOld, ...exempt.map((condition) => terms.not(permits(product, condition, row))));
}

/**
 * Whether the filter keeps an update or delete, which leaves the row as `row`. A write that only stores values which
 * the other schema's constraints forbid reaches no more rows than before, so it is left out. So is a foreign key's
 * action, because the write that caused it is compared in its own cell.
 */
export function keepsWrite(
  product: ProductEncoding,
  filter: AccessFilter,
  table: Relation,
  { effect, row, isDirect }: { effect: RowEffect; row: SymbolicRow | null; isDirect: boolean },
): Term {
  const { terms, pair } = product;
  if (!effect.old || effect.follows || effect.cause === "cascade") return FALSE;
  const isKept = keepsRow(product, filter, table, effect.old.id);
  if (!row) return isKept;
  const before = storedTable(product, table).at(effect.old.id);
  const changes = filter.columns.map((index) => terms.not(same(product, before.get(index), row.get(index))));
  const asOther = makeRow(row.id, row.existed, product.asOther(table, row, row.id));
  const fits = extraConstraintsOn(pair, table).map(({ holds }) => holds(product.other, asOther));
  return terms.and(isKept, isDirect ? TRUE : terms.or(...changes), ...fits);
}
