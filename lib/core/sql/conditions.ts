/** Builds conjunctions and disjunctions of SQL conditions. */

import { parseBoolean } from "./boolean";

/** An OR of ANDs of SQL conditions. `[]` is false and `[[]]` is true. */
export type Disjuncts = readonly (readonly string[])[];

export function allOf(conditions: readonly string[]): string {
  if (conditions.length < 2) return conditions[0] ?? "true";
  return conditions.map((sql) => (parseBoolean(sql).kind === "or" ? `(${sql})` : sql)).join(" and ");
}

/** The disjunction as SQL, with subsumed disjuncts dropped and shared conjuncts factored out. */
export function anyOf(disjuncts: Disjuncts): string {
  const needed = disjuncts.filter(
    (disjunct, index) =>
      !disjuncts.some(
        (other, at) =>
          other.every((sql) => disjunct.includes(sql)) && (at < index || !disjunct.every((sql) => other.includes(sql))),
      ),
  );
  const [first, second] = needed;
  if (!first || !second) return first ? allOf(first) : "false";
  const shared = first.filter((sql) => needed.every((disjunct) => disjunct.includes(sql)));
  const rest = needed.map((disjunct) => disjunct.filter((sql) => !shared.includes(sql)));
  return allOf([
    ...shared,
    rest.map((disjunct) => (disjunct.length > 1 ? `(${allOf(disjunct)})` : allOf(disjunct))).join(" or "),
  ]);
}
