/**
 * A flag or a label beside each row of a list, such as "is a contact of theirs", says which rows match. A caller who filters on it
 * gets what a join would give them.
 */

import { getOrCreate } from "../../core/collections";
import { must } from "../../core/unreachable";
import type { Oid } from "../../schema/catalog/types";
import { BOOL, FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import { choicesOf } from "../encode/flags";
import { type Family, familyOf } from "../encode/types";
import { type Tuple, taintOf } from "../encode/value";

/** A filter that the caller may put on a result. `isUsed` is the atom that says that they do. */
export interface FlagFilter {
  readonly column: string;
  readonly kind: "boolean" | "string" | "number";
  readonly text: string;
  readonly isUsed: Term;
}

const LITERALS: Partial<Record<Family, FlagFilter["kind"]>> = {
  bool: "boolean",
  text: "string",
  enum: "string",
  number: "number",
};

/** The filters on the flags and labels of a result. Each is made when a row that it could pick is first encoded. */
export class FlagFilters {
  readonly made = new Map<string, FlagFilter>();

  constructor(
    private readonly context: EncodingContext,
    private readonly columns: readonly { readonly name: string | null; readonly type: Oid }[],
    private readonly readable: readonly number[],
  ) {}

  /** Holds when a row passes one of the filters by a match that taints a readable column. */
  reveal(row: Tuple): Term {
    const { context, readable } = this;
    const { terms } = context;
    if (!context.taintSource?.isShownByFlags || !row.whereHigh) return FALSE;
    return terms.or(
      ...readable.flatMap((index) => {
        const { name: column, type } = must(this.columns[index]);
        const kind = LITERALS[familyOf(context.catalog, type)];
        if (!column || !kind) return [];
        const choices = choicesOf(context, row.get(index));
        const matched = choices.length > 0 ? row.whereHigh?.(index) : null;
        const others = readable.filter((other) => other !== index);
        const taint = matched ? taintOf(context, ...others.map((other) => matched.get(other))) : FALSE;
        if (taint === FALSE) return [];
        return choices.map(({ text, when }) => {
          const make = (): FlagFilter => ({ column, kind, text, isUsed: terms.fresh("filters", BOOL) });
          return terms.and(getOrCreate(this.made, `${index} ${text}`, make).isUsed, when, taint);
        });
      }),
    );
  }
}
