/**
 * A flag beside each row of a list, such as "is a contact of theirs", says which rows match. A caller who filters on it
 * gets what a join would give them.
 */

import type { Oid } from "../../schema/catalog/types";
import { BOOL, FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import { TYPE } from "../encode/types";
import { type Tuple, taintOf, truthOf } from "../encode/value";

/** A filter that the caller may put on a result. `isUsed` is the atom that says that they do. */
export interface FlagFilter {
  readonly index: number;
  readonly column: string;
  readonly value: boolean;
  readonly isUsed: Term;
}

/** The filters on those of a result's columns that are flags and that the caller may read. */
export function flagFilters(
  context: EncodingContext,
  columns: readonly { readonly name: string | null; readonly type: Oid }[],
  readable: readonly number[],
): FlagFilter[] {
  if (!context.taintSource?.isShownByFlags) return [];
  return readable.flatMap((index) => {
    const { name: column, type } = columns[index] ?? {};
    if (!column || type !== TYPE.bool) return [];
    return [true, false].map((value) => ({ index, column, value, isUsed: context.terms.fresh("filters", BOOL) }));
  });
}

/** Holds when a row passes one of the filters by a match that taints a readable column. */
export function revealedByFlag(
  context: EncodingContext,
  row: Tuple,
  filters: readonly FlagFilter[],
  readable: readonly number[],
): Term {
  const { terms } = context;
  return terms.or(
    ...filters.map(({ index, value, isUsed }) => {
      const matched = row.whereHigh?.(index);
      const others = readable.filter((other) => other !== index);
      const taint = matched ? taintOf(context, ...others.map((other) => matched.get(other))) : FALSE;
      if (taint === FALSE) return FALSE;
      const { isTrue, isFalse } = truthOf(context, row.get(index));
      return terms.and(isUsed, value ? isTrue : isFalse, taint);
    }),
  );
}
