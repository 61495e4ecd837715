/** OFFSET is not modelled, and an attack that asks for any page but the first would get nothing. */
import type { Routine } from "../../schema/catalog/types";
import { familyOf } from "../encode/types";
import { constant, same, type Value } from "../encode/value";
import type { World } from "../encode/world";

const SKIPPED_ROWS = /offset|skip/i;
const PAGE_NUMBER = /(?<!per_?)page(_?(no|num|number|index))?$/i;

export function wishFirstPage(world: World, { source }: Routine, name: string, argument: Value): void {
  if (familyOf(world.catalog, argument.type) !== "number" || !(SKIPPED_ROWS.test(name) || PAGE_NUMBER.test(name)))
    return;
  const countsFromOne =
    PAGE_NUMBER.test(name) && /page\w*"?\s*(,\s*1\s*\)+\s*)?-\s*1\b/i.test(source?.definition ?? "");
  world.wish("tidy", () => same(world, argument, constant(world, argument.type, countsFromOne ? "1" : "0")));
}
