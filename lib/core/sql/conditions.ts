/** Builds conjunctions and disjunctions of SQL conditions. */

import { parseBoolean } from "./boolean";

/** An OR of ANDs of SQL conditions. `[]` is false and `[[]]` is true. */
export type Ways = readonly (readonly string[])[];

export function allOf(conditions: readonly string[]): string {
  if (conditions.length < 2) return conditions[0] ?? "true";
  return conditions.map((sql) => (parseBoolean(sql).kind === "or" ? `(${sql})` : sql)).join(" and ");
}

/** What all the ways share is said once. */
export function anyOf(ways: Ways): string {
  const needed = ways.filter(
    (way, index) =>
      !ways.some(
        (other, at) =>
          other.every((sql) => way.includes(sql)) && (at < index || !way.every((sql) => other.includes(sql))),
      ),
  );
  const [first, second] = needed;
  if (!first || !second) return first ? allOf(first) : "false";
  const shared = first.filter((sql) => needed.every((way) => way.includes(sql)));
  const rest = needed.map((way) => way.filter((sql) => !shared.includes(sql)));
  return allOf([...shared, rest.map((way) => (way.length > 1 ? `(${allOf(way)})` : allOf(way))).join(" or ")]);
}
