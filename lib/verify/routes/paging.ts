/**
 * Steers paging arguments to the first page. OFFSET is not modelled, and a replay of a later page would return nothing.
 */
import type { Routine } from "../../schema/catalog/types";
import type { EncodingContext } from "../encode/context";
import { familyOf } from "../encode/types";
import { constant, same, type Value } from "../encode/value";

const SKIPPED_ROWS = /offset|skip/i;
const PAGE_NUMBER = /(?<!per_?)page(_?(no|num|number|index))?$/i;

export function preferFirstPage(context: EncodingContext, { source }: Routine, name: string, argument: Value): void {
  if (familyOf(context.catalog, argument.type) !== "number" || !(SKIPPED_ROWS.test(name) || PAGE_NUMBER.test(name)))
    return;
  const countsFromOne =
    PAGE_NUMBER.test(name) && /page\w*"?\s*(,\s*1\s*\)+\s*)?-\s*1\b/i.test(source?.definition ?? "");
  context.preferGlobally("tidy", () =>
    same(context, argument, constant(context, argument.type, countsFromOne ? "1" : "0")),
  );
}
